defaults: [table]
path: tables/penguins.csv
target: body_mass_g
name: penguin_mass
family: penguins
