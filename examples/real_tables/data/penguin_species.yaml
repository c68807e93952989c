defaults: [table]
path: tables/penguins.csv
target: species
name: penguin_species
family: penguins
