"""The paper's handwritten-digit experiment: its data, runs, tables and figures."""
