# The run of limes in Russell and Norvig.
values: [lime, lime, lime, lime, lime, lime, lime, lime, lime, lime]
