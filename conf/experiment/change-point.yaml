# bayesrun experiment=change-point
# Coal-mine explosions in Britain that killed ten or more, by year from 1852. From Jarrett (1979).
description: When did mining disasters become rarer, and by how much?
space:
  last_bad_year: {start: 1852, stop: 1960, step: 1, bounded: true}
  early: {start: 0, stop: auto, points: auto, prior: {kind: exponential, rate: 0.3}}
  late: {start: 0, stop: auto, points: auto, prior: {kind: exponential, rate: 0.3}}
likelihood:
  - {kind: poisson, observed: disasters, rate: early, where: 1852 + row <= last_bad_year}
  - {kind: poisson, observed: disasters, rate: late, where: 1852 + row > last_bad_year}
observations:
  values:
    disasters: [5, 4, 1, 0, 4, 3, 4, 0, 6, 3, 3, 4, 0, 2, 6, 3, 3, 5, 4, 5, 3, 1, 4, 4, 1, 5, 5, 3,
      4, 2, 5, 2, 2, 3, 4, 2, 1, 3, 2, 2, 1, 1, 1, 1, 3, 0, 0, 1, 0, 1, 1, 0, 0, 3,
      1, 0, 3, 2, 2, 0, 1, 1, 1, 0, 1, 0, 1, 0, 0, 0, 2, 1, 0, 0, 0, 1, 1, 0, 2, 3,
      3, 1, 1, 2, 1, 1, 1, 1, 2, 3, 3, 0, 0, 0, 1, 4, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1,
      0, 0, 1, 0]
