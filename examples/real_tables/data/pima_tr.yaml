defaults: [table]
path: tables/pima_tr.csv
target: type
family: pima
