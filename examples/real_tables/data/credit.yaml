defaults: [table]
path: tables/credit.csv
target: Status
positive: bad
