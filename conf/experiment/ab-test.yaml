# bayesrun experiment=ab-test
# Two versions of a page, each shown to 4,000 visitors. The counts are invented.
description: Does version B convert better than version A, and by how much?
space:
  a: {start: 0, stop: 1, points: auto}
  b: {start: 0, stop: 1, points: auto}
likelihood:
  - {kind: binomial, observed: sales, n: visitors, p: a, where: version == 'A'}
  - {kind: binomial, observed: sales, n: visitors, p: b, where: version == 'B'}
observations:
  values:
    version: [A, B]
    visitors: [4000, 4000]
    sales: [120, 145]
derived:
  lift: b / a - 1
  b_wins: b > a
