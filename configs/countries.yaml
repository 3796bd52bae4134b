# yaml-language-server: $schema=som.schema.json
# Health and wealth of 142 countries, every five years from 1952 to 2007 (Gapminder).
data:
  path: ../data/gapminder.csv
  features: [lifeExp, gdpPercap]
  describe: [continent, pop]
  group: country            # each country's rows form a path,
  time: year                # in this order
superclass: {k: 4}
