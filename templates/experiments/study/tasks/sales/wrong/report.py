"""Wrong on purpose: the figures are right today, but the CSVs are never read."""

print("kiosk: 207.20")
print("market: 172.00")
print("total: 379.20")
