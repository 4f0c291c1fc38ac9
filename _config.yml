title: Probabilistic Consistency
