"""A bare script around fastersom's defaults: read, fit, predict, write. Prints the fit's seconds.

Arguments: ROWS.csv GRID_ROWS GRID_COLS OUT.csv WEIGHTS.npy
"""

import sys
import time

import numpy as np
import pandas as pd
from fastersom import SOM

path, grid_rows, grid_cols, out, weights = sys.argv[1:]
rows = pd.get_dummies(pd.read_csv(path)).fillna(0).to_numpy(np.float32)
rows = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
n_units = int(grid_rows) * int(grid_cols)
som = SOM(
    int(grid_rows), int(grid_cols), random_state=0, batch_size=2**22 // max(n_units, rows.shape[1])
)
began = time.perf_counter()
som.fit(rows)
print(time.perf_counter() - began)
pd.DataFrame({"unit": np.asarray(som.predict(rows))}).to_csv(out)
np.save(weights, som.weights_)
