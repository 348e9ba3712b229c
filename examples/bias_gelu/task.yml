files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "reference.py", "source": "reference.py"}

lang: "py"

description: |
  Add a bias to each row, and apply GELU.

  `data` is (x, weights, out). x and out are fp32 of shape (rows, columns), and weights["bias"] has one value for each
  column. Return the result, which may be written to out.

ranking_by: "geom"

tests:
  - {"rows": 3, "columns": 129, "seed": 1}

benchmarks:
  - {"rows": 256, "columns": 1024, "seed": 2}
  - {"rows": 1024, "columns": 4096, "seed": 3}
