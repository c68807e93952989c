defaults: [table]
path: tables/birthwt.csv
target: low
categorical: [race]
