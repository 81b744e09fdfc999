"""Write the RAND Health Insurance Experiment's 20,190 rows to a CSV file, for `make demo`.

statsmodels ships the data, which is in the public domain, as used by Cameron and Trivedi (2005).
"""

import sys

from statsmodels.datasets import randhie

NAMES = {
    "mdvis": "doctor_visits",
    "disea": "chronic_diseases",
    "physlm": "physical_limitation",
    "idp": "individual_deductible",
    "lncoins": "log_coinsurance",
    "lpi": "log_incentive",
}

randhie.load_pandas().data[list(NAMES)].rename(columns=NAMES).to_csv(sys.argv[1], index=False)
