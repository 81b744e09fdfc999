"""The RAND Health Insurance Experiment: 20,190 person-years, which statsmodels ships.

The data is in the public domain, as used by Cameron and Trivedi (2005). As a script, this writes
each person's first year to the CSV file that it is given, for `make demo`.
"""

import sys

from statsmodels.datasets import randhie

NAMES = {
    "mdvis": "doctor_visits",
    "disea": "chronic_diseases",
    "physlm": "physical_limitation",
    "hlthg": "good_health",
    "hlthf": "fair_health",
    "hlthp": "poor_health",
    "idp": "individual_deductible",
    "lncoins": "log_coinsurance",
    "fmde": "log_most_expense",
    "lpi": "log_incentive",
}


def person_years():
    """This copy has no IDs, so a run of rows that differ only in visits is taken as one person."""
    table = randhie.load_pandas().data[list(NAMES)].rename(columns=NAMES)
    traits = table.drop(columns="doctor_visits")
    return table.assign(person=traits.ne(traits.shift()).any(axis=1).cumsum())


if __name__ == "__main__":
    person_years().groupby("person").first().to_csv(sys.argv[1], index=False)
