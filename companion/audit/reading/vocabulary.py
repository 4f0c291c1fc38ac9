"""The texts that stand in for a value, as `words.spelling_key` writes them."""

#: In a column of measurements: there is no reading.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "missing", "?", ".", "-", "--", "–", "—"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)

#: In a column of names, where "-" and "none" may be real values: the name is not known.
UNKNOWN = frozenset({"", "na", "n/a", "nan", "#n/a"})

# These speak of the instrument's own range. "<LOD" and "ND" are not among them, because they speak
# of the analyte: too little of it gives a low absorbance, but a high cycle count.

#: The reading lay above the instrument's range.
ABOVE = frozenset(
    {"ovrflw", "ovrflow", "overflow", "over", "overrange", "aboverange", "sat", "saturated"}
    | {"oor>", ">oor", ">range", ">max"}
)

#: The reading lay below the instrument's range.
BELOW = frozenset(
    {"underflow", "under", "underrange", "belowrange", "oor<", "<oor", "<range", "<min"}
)
