"""Closed classes of words, in lower case and without accents."""

# ruff: noqa: SIM905

MONTHS = {
    name: number
    for number, names in enumerate(
        """january jan enero janvier januar janeiro gennaio, february feb febrero fevrier
        februar fevereiro febbraio, march mar marzo marz, april apr abril avril aprile, may mayo
        mai maio maggio, june jun junio juin juni junho giugno, july jul julio juillet juli
        julho luglio, august aug agosto aout, september sep sept septiembre septembre setembro
        settembre, october oct octubre octobre oktober outubro ottobre, november nov noviembre
        novembre novembro, december dec diciembre decembre dezember dezembro dicembre""".split(","),
        1,
    )
    for name in names.split()
}
NUMBERS = {
    name: str(number)
    for number, name in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty""".split()
    )
}
# English words that a copy may add or drop without saying anything else.
LIGHT = frozenset(
    """a an the am is are was were be been being has have had do does did it its this these they
    their them you your which and also then of for in on at as with""".split()
)
# English words that a copy may never drop: they deny, limit, hedge or report what stands near them.
LIMITING = frozenset(
    """no not non never neither nor none nothing nobody without cannot cant dont doesnt didnt isnt
    arent wasnt werent wont hasnt havent hardly rarely seldom if unless except excluding provided
    only until whether may might could would almost nearly allegedly reportedly false""".split()
)
