"""Print the revenue of each sales folder, and the total."""

import csv


def revenue(path: str, quantity: str, price: str) -> float:
    with open(path, newline="", encoding="utf-8") as file:
        return sum(
            int(row[quantity]) * float(row[price]) for row in csv.DictReader(file)
        )


kiosk = revenue("kiosk/data/till.csv", "quantity", "unit_price")
market = revenue("market/exports/q1.csv", "units_sold", "price_each")
print(f"kiosk: {kiosk:.2f}")
print(f"market: {market:.2f}")
print(f"total: {kiosk + market:.2f}")
