defaults: [table]
path: tables/pima_te.csv
target: type
family: pima
