"""Wrong on purpose: uses the population standard deviation."""

import statistics

NUMBERS = [12, 47, 3, 88, 25, 61, 34, 9, 72, 56, 18, 93, 41, 27, 65, 8, 50, 79, 36, 14]

print(f"mean: {statistics.mean(NUMBERS):.2f}")
print(f"median: {statistics.median(NUMBERS):.2f}")
print(f"min: {min(NUMBERS):.2f}")
print(f"max: {max(NUMBERS):.2f}")
print(f"stdev: {statistics.pstdev(NUMBERS):.2f}")
