# bayesrun experiment=mark-recapture
# 23 grizzly bears were identified in one session. Of 19 in a second session, 4 were among them.
# From Mowat and Strobeck (2000), as retold in Allen Downey's Think Bayes, second edition.
description: How many bears are there?
space:
  population: {start: 1, stop: auto, step: 1}
prior: power-law
likelihood: {kind: hypergeometric, observed: recaptured, draws: caught}
observations:
  values: {marked: [23], caught: [19], recaptured: [4]}
