# The five kinds of candy bag.
bag: {values: [h1, h2, h3, h4, h5]}
