"""Is this link real? Three signs of health against visits to a doctor, in the RAND experiment.

Each is tested three ways: row by row; given the insurance plan and physical limitation, with people
as the independent units; and against a threshold of practical interest.
"""

import argparse

from rand_health import person_years

import infoflow as fl

CONDITIONS = ["log_coinsurance", "individual_deductible", "physical_limitation"]
# As much as a correlation of 0.1 carries between normal variables.
THRESHOLD = 0.005

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--picture", help="where to save the evidence for the first link")
options = parser.parse_args()

shared = {"y": "doctor_visits", "data": person_years(), "rng": 0, "progress": False}
careful = shared | {"given": CONDITIONS, "groups": "person"}
print(f"{'':18} p, by row  p, by person   nats  p, above {THRESHOLD}")
verdicts = {}
for column in ("chronic_diseases", "fair_health", "good_health"):
    by_row = fl.independence_test(column, serial=False, **shared)
    by_person = fl.independence_test(column, **careful)
    above = fl.independence_test(column, threshold=THRESHOLD, **careful)
    print(
        f"{column:18} {by_row.pvalue:9.1g} {by_person.pvalue:13.1g} {above.statistic:6.3f} "
        f"{above.pvalue:15.1g}"
    )
    if options.picture and not verdicts:
        fl.plot(by_person).figure.savefig(options.picture, dpi=100, bbox_inches="tight")
    if above.pvalue <= 0.05:
        verdicts[column] = f"is linked to visits, by more than {THRESHOLD} nats"
    elif by_person.pvalue <= 0.05:
        verdicts[column] = "is linked to visits, but may be too weak to matter"
    else:
        verdicts[column] = "shows no link to visits"

print("\nGiven the plan and physical limitation:")
for column, verdict in verdicts.items():
    print(f"  {column} {verdict}.")
