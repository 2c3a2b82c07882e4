problem: locomotive
exponent: 0
largest: 1000
serials: [60, 30, 90]
bag: 2
draws: 100
seed: 0

hydra:
  run: {dir: "peer/${now:%H%M%S}"}
  sweep: {dir: "peer/${now:%H%M%S}"}
