"""The words by which a column's job, and a control's name, are known."""

import re
from collections.abc import Iterable
from enum import StrEnum

import numpy as np

from companion.audit.reading.cells import Cells
from companion.audit.reading.words import name_words


class Role(StrEnum):
    """What a column is for."""

    ANY = ""  # a measurement, or text of no known kind
    PERSONAL = "personal"
    DATE = "date"
    SAMPLE = "sample"
    SERIAL = "serial"
    PERSON = "person"  # a code for a donor, and not a name
    POSITION = "position"
    BATCH = "batch"
    SETTING = "setting"  # a site or a day: if it is a number, it stays in the model


class Kind(StrEnum):
    """What a row is."""

    SAMPLE = "sample"
    BLANK = "blank"
    CONTROL = "control"
    STANDARD = "standard"
    EXCLUDED = "excluded"  # by the rule's filter, as another dye's row is


#: The roles that name what was measured, the likeliest name of a sample first.
SUBJECTS = (Role.SAMPLE, Role.SERIAL, Role.PERSON)
#: These are left out of the model.
IDENTIFIERS = (*SUBJECTS, Role.POSITION, Role.BATCH)
#: So are these, and they never name a sample unless --keep asks for them.
PRIVATE = (Role.DATE, Role.PERSONAL)

#: A column is judged by this many filled cells, sought in ten times as many rows.
JUDGED_CELLS = 200
#: Fewer whole numbers than this may run one step apart by chance.
FEWEST_SERIALS = 20

# Each pattern must match a whole name, as `name_words` writes it. The first match wins.
_NUMBERED = r"\s?(id|no|nr|num|number|code|name|barcode)"
_PEOPLE = "donor|patient|subject|participant|person|individual|proband"
_NAME_PATTERNS = {
    Role.PERSONAL: rf"""
        ((first|last|full|family|given|sur|vor|nach|{_PEOPLE})\s?)?(name|initials)
        |(.*\s)?(dob|yob|born|birth\s?(date|day|year)|of\sbirth|geburts(datum|tag|jahr))
        |(.*\s)?(mrn|ssn|nhs|passport|e\s?mail|(tele)?phone|mobile|address|zip(\s?code)?|post(al)?\s?code
          |social\ssec|personnummer
          |(national|insurance|hospital|medical\srecord|social\ssecurity)\s(id|no|number))(\s.*)?
        """,
    Role.DATE: r"""
        (.*\s)?(date|datum|fecha|datetime|timestamp)(\s.*)?|(drawn|collected|sampled)(\son|\sat)?
        """,
    Role.BATCH: rf"(.*\s)?(plate|batch|lot|run)({_NUMBERED})?|(.*\s)?lab",
    Role.POSITION: rf"(row|well|rep|replicate)({_NUMBERED})?|(well\s)?position",
    Role.PERSON: rf"({_PEOPLE}|animal|mouse)({_NUMBERED}|\s.*\bid)?",
    Role.SAMPLE: rf"""
        (sample|specimen|probe|case|record|accession|tube|vial|aliquot)({_NUMBERED})?
        |(serum|swab|order|request|lims|proben|lab){_NUMBERED}
        |sid|(.*\s)?barcode
        """,
    Role.SETTING: rf"""
        (.*\s)?(site|cent(er|re)|clinic|hospital|cohort|panel|study|source|operator|kit|technician
          |instrument|machine|analy[sz]er|chip|slide|tray|rack|platte|charge)({_NUMBERED})?
        |location|city|region|country
        |((run|assay|test|collection)\s)?(day|week|month|year|round|wave|session|experiment)
        """,
    Role.SERIAL: r"(.*\s)?(id|uid|barcode)(\s.*)?|identifier|no|nr|number|index|unnamed\s\d+|",
}
_NAMES = {kind: re.compile(pattern, re.VERBOSE) for kind, pattern in _NAME_PATTERNS.items()}

# Jobs that a column of text may have besides. Each pattern too must match a whole name.
ANALYTE = re.compile(
    r"(analyte|antigen|antibody|(bio)?marker|variable|parameter|isotype|gene|target|detector"
    r"|fluor(ophore)?|dye|reporter|channel)( name)?"
)
VALUE = re.compile(r"value|result|level")
SPECIMEN = re.compile(r"matrix|material|(sample|specimen) type")
OCCASION = re.compile(r".*\b(visit|time ?point|dilution|side|eye)\b.*|time")
REPLICATE = re.compile(r".*\b(rep|replicate|repeat|duplicate)\b.*")
WORKING_DILUTION = re.compile(r"((sample|serum|pre) ?)?dil(ution)?( factor)?")
WELL = re.compile(rf"well({_NUMBERED})?|(well )?position")
PLATE = re.compile(rf"(.* )?(plate|platte)({_NUMBERED})?")
WELL_TYPE = re.compile(r"((sample|well) )?(type|role)|content|task")
UNIT_WORD = re.compile(r"\b(units?( of measure(ment)?)?|uom|einheit)\b( \d+$)?")

_KIND_WORDS = {
    Kind.BLANK: {"blank", "blk", "background", "buffer", "empty", "leerwert"},
    Kind.STANDARD: {"std", "standard", "cal", "calibrator"},
    Kind.CONTROL: {"control", "ctrl", "ctl", "kontrolle", "qc", "iqc", "ntc", "nrt", "nc", "pc"}
    | {"neg", "pos", "negative", "positive"},
}
_QUALIFIER = re.compile(
    r"low|high|mid|medium|median|weak|strong|level|lot|plate|kit|internal|extraction|reagent|assay"
    r"|no|template|cut|off|rep|[a-z]"
)

# Each pattern must match a whole cell.
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    rf"""((19|20)\d\d([-/.]\d\d?[-/.]\d\d?|(0[1-9]|1[0-2])[0-3]\d)  # 2024-03-01, 20240301
    |\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}                              # 1.3.2024
    |\d\d?\.?[-\s]?{_MONTH}[-\s]?\d{{2,4}}                          # 1 Mar 2024
    |{_MONTH}(\s\d\d?,?\s|[-\s](?=20|19))\d{{2,4}}                  # March 1, 2024
    )([\sT]\d.*)?                                                   # the time of day""",
    re.VERBOSE | re.IGNORECASE,
)
FULL_NAME = re.compile(r".+@.+|[A-Z]\D+,?\s[A-Z]\D+")  # or an e-mail address
WORD = re.compile(r"\D{3,}")
FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
CODE = re.compile(r"[^\W\d_]+[-_/. #]?\d[\w./-]*")  # S1, X-17
THOUSANDS = re.compile(r"\d{1,3}( \d{3})+")
#: Nine digits or more in several parts, as in a phone or social security number.
PERSONAL_NUMBER = re.compile(r"(?=(\D*\d){9})\+?\(?\d+\)?([- /]\(?\d+\)?)+")


def role(name: str, cells: Cells) -> Role:
    """Return the role of the column `name`, which holds `cells`.

    >>> import numpy as np
    >>> from companion.audit.reading.roles import role
    >>> role("SID", np.array(["1042", "1187"])).name, role("Index", np.array(["0.3", "1.9"])).name
    ('SAMPLE', 'ANY')
    """
    named = role_of_name(name)
    if named in (*SUBJECTS, Role.PERSONAL):  # "Neg Ctrl" is nobody's name.
        cells = np.array([c for c in _first_filled(cells) if kind_of(c) == Kind.SAMPLE], dtype="T")
    if named == Role.PERSONAL:
        # Instruments head their sample codes with a bare "Name".
        holds_codes = name_words(name) == "name" and mostly(CODE, cells)
        return Role.SAMPLE if holds_codes else Role.PERSONAL
    if named in SUBJECTS and mostly(WORD if named == Role.PERSON else FULL_NAME, cells):
        return Role.PERSONAL
    # A sample's number may begin with the date.
    if named == Role.DATE or (named not in (Role.SAMPLE, Role.SERIAL) and mostly(DATE, cells)):
        return Role.DATE
    if named == Role.ANY and mostly(PERSONAL_NUMBER, cells) and not mostly(THOUSANDS, cells):
        return Role.PERSONAL
    # An index or a probe with fractional values is a measurement, whatever its name.
    if mostly(FRACTION, cells):
        return Role.ANY
    if named == Role.ANY and _is_serial(cells):
        return Role.SERIAL
    return named


def role_of_name(name: str) -> Role:
    """Return the role that a column's name suggests by itself.

    >>> from companion.audit.reading.roles import role_of_name
    >>> role_of_name("Tube no.").name
    'SAMPLE'
    """
    words = name_words(name)
    return next((kind for kind, pattern in _NAMES.items() if pattern.fullmatch(words)), Role.ANY)


def named_like(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    """Return the column names that match one of this module's patterns."""
    return [name for name in names if pattern.fullmatch(name_words(name))]


def kind_of(name: str) -> Kind:
    """Return what a well's name says that it is. Every word of a control's name says so.

    >>> from companion.audit.reading.roles import kind_of
    >>> [kind_of(name).value for name in ["STD1", "Neg. ctrl", "HIV-POS-17"]]
    ['standard', 'control', 'sample']
    """
    words = {word for word in stem(name).split() if not _QUALIFIER.fullmatch(word)}
    if words <= set().union(*_KIND_WORDS.values()):
        return next((kind for kind in _KIND_WORDS if words & _KIND_WORDS[kind]), Kind.SAMPLE)
    return Kind.SAMPLE


def stem(name: str) -> str:
    """Return the words of a name without its numbers."""
    return name_words(re.sub(r"\d+", " ", name))


def mostly(pattern: re.Pattern[str], cells: Cells) -> bool:
    """Say whether more than half of a column's first filled cells match `pattern`."""
    first = _first_filled(cells)
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in first) > len(first)


def _first_filled(cells: Cells) -> list[str]:
    top = cells[: 10 * JUDGED_CELLS]
    return top[top != ""][:JUDGED_CELLS].tolist()


def _is_serial(cells: Cells) -> bool:
    """Serial numbers are all different, and most of them are one step apart."""
    if len(_first_filled(cells)) < FEWEST_SERIALS:
        return False
    try:
        numbers = cells[cells != ""].astype(float)
    except ValueError:
        return False
    if not np.isfinite(numbers).all():
        return False
    steps = np.diff(np.sort(numbers))
    return bool(steps.min() >= 1 and steps.min() == np.median(steps))
