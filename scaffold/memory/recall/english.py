"""English stop words, irregular forms and suffix stripping."""

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any are aren as at be because been before
    being below between both but by can could couldn d did didn do does doesn doing don done down
    during each ever few for from further had hadn has hasn have haven having he her here hers
    herself him himself his how i if in into is isn it its itself just ll m many may me might more
    most much must my myself no nor not of off on once only or other our ours ourselves out over
    own re s same shall she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too under until up us ve very was wasn
    we were weren what when where whether which while who whom whose why will with would wouldn
    you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Words common to all tasks and source trees, which do not indicate a topic.
GENERIC_WORDS = frozenset(
    """
    add always app basic build change check clean cleanup code common continue core create delete
    file final finish first fix get go helper implement improve index init initial lib look main
    make mod modify module move need never new next old one part phase pkg plan project put refactor
    remove rename replace run session set setup spec src start step support task test thing time
    today try type update use util verify want way wire work write
    """.split()  # noqa: SIM905
)

# Words that ask what went on, and name no topic: "what did we decide yesterday".
ACTIVITY_WORDS = frozenset(
    """
    agree decide decision discuss go happen learn make say session talk work
    """.split()  # noqa: SIM905
)

_SUFFIXES = ("ing", "ed", "es", "e", "s")
_IRREGULAR_FORMS = """
    become/became begin/began/begun bend/bent bind/bound blow/blew/blown break/broke/broken
    bring/brought build/built buy/bought catch/caught child/children choose/chose/chosen come/came
    decide/decision/decided/decisions
    deal/dealt dig/dug draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten
    fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet
    forbid/forbade/forbidden forget/forgot/forgotten freeze/froze/frozen get/got/gotten
    give/gave/given go/goes/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held
    index/indices keep/kept know/knew/known lead/led learn/learnt leave/left lend/lent lose/lost
    make/made man/men mean/meant meet/met mouse/mice override/overrode/overridden
    overwrite/overwrote/overwritten pay/paid person/people rebuild/rebuilt rewrite/rewrote/rewritten
    ride/rode/ridden run/ran say/said see/saw/seen seek/sought sell/sold send/sent shoot/shot
    show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent stand/stood
    steal/stole/stolen stick/stuck swim/swam/swum take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown tooth/teeth understand/understood wake/woke/woken
    wear/wore/worn win/won woman/women write/wrote/written
"""
_FAMILY_BY_FORM = {
    form: family for family in _IRREGULAR_FORMS.split() for form in family.split("/")
}


def get_word_forms(word: str) -> list[str]:
    """Return the irregular forms of `word`: `chose` gives choose, chose and chosen."""
    family = _FAMILY_BY_FORM.get(word)
    return family.split("/") if family else [word]


def stem_word(word: str, min_stem_length: int = 3) -> str:
    """Strip one inflection or a final `e`: `update`, `updates` and `updating` give `updat`."""
    if word.endswith(_SUFFIXES) and not word.endswith("ss"):
        for suffix in _SUFFIXES:
            if word.endswith(suffix) and len(word) - len(suffix) >= min_stem_length:
                return word.removesuffix(suffix)
    return word


def guess_word_roots(word: str) -> list[str]:
    """Return candidate roots for a word list lookup: `updating` gives updat, update and others."""
    # A final `e` is not an inflection: `note` must not match the stop word `not`.
    stem = word if word.endswith("e") else stem_word(word, min_stem_length=0)
    return get_word_forms(word) + ([stem, f"{stem}e"] if stem != word else [])
