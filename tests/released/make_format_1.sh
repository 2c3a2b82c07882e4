#!/bin/bash
# Made format-1.tar.xz. Usage: make_format_1.sh PATH/TO/bayesrun, with that of commit ad4c81b.
# The archive is a record of that release: never make it again with a later one.
set -eu
bayesrun=$1 archive=$(realpath "$(dirname "$0")")/format-1.tar.xz
mkdir /tmp/format-1 && cd /tmp/format-1

printf '%s\r\n' 'Pump survey' 'Site;Hours;State' $'S\xfcd;12,5;failed' 'Nord;30;running' \
    'Nord;;failed' $'S\xfcd;41,25;failed' 'West;9;failed' 'Nord;55;running' 'Total;147,75;' > pumps.csv
cat > pumps.yaml <<'END'
space:
  rate: {start: 0, stop: 0.2, points: 201}
likelihood: {kind: exponential, observed: hours, censored: state == 'running'}
observations: {file: pumps.csv, where: site != 'West'}
derived: {fast: rate > 0.02}
sweep: {prior: [uniform, {kind: gamma, shape: 2, rate: 50}]}
END
"$bayesrun" -m pumps.yaml

# That release skipped the row with an empty end, and counted the row that sums the others.
printf '%s\n' 'site,low,high' 'a,1,4' 'b,2,' 'c,3,8' 'All,6,12' > bins.csv
cat > bins.yaml <<'END'
space:
  rate: {start: 0.01, stop: 2, points: 200}
likelihood: {kind: exponential, between: [low, high], rate: "rate * (1 + (site == 'a'))"}
observations: {file: bins.csv}
plots: false
END
"$bayesrun" bins.yaml
"$bayesrun" experiment=candy observations.simulate.n=10 plots=false
"$bayesrun" experiment=locomotive 'observations=[2000]' plots=false || echo "failed, as meant"
"$bayesrun" experiment=locomotive plots=false tracking.uri=nowhere:// || echo "left for sync"
"$bayesrun" experiment=coin-bias plots=false tracking.enabled=false

tar --owner=0 --group=0 --numeric-owner -cJf "$archive" .
