defaults: [table]
path: tables/caravan.csv
target: Purchase
