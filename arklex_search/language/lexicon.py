"""The words that the checker knows by meaning, in lower case and without accents."""

from arklex_search.language.terms import stem


def _list(listed: str) -> list[str]:
    return listed.split()


def _groups(listed: str) -> list[list[str]]:
    return [group.split() for group in listed.split(",")]


def _numbered(listed: str, start: int = 1, step: int = 1) -> dict[str, int]:
    return {word: start + i * step for i, group in enumerate(_groups(listed)) for word in group}


# "One", "second" and foreign numbers that are also English words are too often something else.
NUMBERS = _numbered(
    """two twice deux zwei dois duas, three third tres trois drei tre, four fourth cuatro
        quatre vier quatro quattro, five fifth cinco cinq funf cinque, six sixth seis sechs,
        seven seventh siete sieben sete, eight eighth ocho huit acht oito, nine ninth nueve neuf
        neun, ten tenth diez dix zehn, eleven eleventh, twelve twelfth doce douze zwolf,
        thirteen, fourteen catorce, fifteen quinze, sixteen, seventeen, eighteen dieciocho,
        nineteen""",
    start=2,
) | _numbered(
    """twenty veinte vingt zwanzig, thirty treinta trente dreissig, forty, fifty, sixty,
        seventy, eighty, ninety""",
    start=20,
    step=10,
)
SCALES = {
    stem(word): int(float(group[0]))
    for group in _groups(
        """1e1 十, 1e2 hundred 百, 1e3 thousand k mil mille tausend 千, 1e4 万 萬, 1e6 million m mn
        millon millones millionen mio milhao milhoes milioni, 1e8 亿 億, 1e9 billion b bn milliard
        milliarde milliarden mrd bilhao bilhoes, 1e12 trillion tn"""
    )
    for word in group[1:]
}
MONTHS = _numbered(
    """january jan enero janvier januar janeiro gennaio, february feb febrero fevrier
        februar fevereiro febbraio, march mar marzo marz, april apr abril avril aprile, may mayo
        mai maio maggio, june jun junio juin juni junho giugno, july jul julio juillet juli
        julho luglio, august aug agosto aout, september sep sept septiembre septembre setembro
        settembre, october oct octubre octobre oktober outubro ottobre, november nov noviembre
        novembre novembro, december dec diciembre decembre dezember dezembro dicembre"""
)
ALSO_WORDS = frozenset(["may", "march", "mar", "august"])
ALSO_NAMES = {"mars": 3, "marco": 3}  # months only when not capitalised
WEEKDAYS = _numbered(
    """monday mondays lunes lundi montag, tuesday tuesdays martes mardi dienstag, wednesday
        wednesdays miercoles mercredi mittwoch, thursday thursdays jueves jeudi donnerstag,
        friday fridays viernes vendredi freitag, saturday saturdays sabado samedi samstag,
        sunday sundays domingo dimanche sonntag""",
    start=0,
)
UNITS = {
    word: group[0]
    for group in _groups(
        """% percent cent pct prozent ciento, $ dollar dollars usd dolares 美元 ドル, € euro euros
        eur 欧元, £ gbp, ¥ yen yenes jpy yuan 日元 円 元, ° degree degrees, seconds sec segundos
        secondes sekunden 秒, minute minutes min mins minutos minuten 分钟, hour hours h hr hrs
        hora horas heure heures stunde stunden 小时 時間, day days dia dias jour jours tage tagen 天
        日間, week weeks semanas semaines wochen 周 週間, month months meses mois monate monaten
        个月 か月 ヶ月, year years anos ans jahre jahren 年,
        mm millimetres millimeters, cm centimetres
        centimeters, metre metres meter meters metros 米, km kilometre kilometres kilometer
        kilometers kilometros 公里, mile miles, foot feet ft, inch inches, mph, mg milligrams, g
        gram grams, kg kilogram kilograms kilos 公斤, oz ounce ounces, ml millilitres milliliters,
        litre litres liter liters, gallon gallons, kb, mb megabytes, gb gigabytes, tb terabytes,
        w watt watts, kw, kwh, mah, celsius c, fahrenheit f, 月"""
    )
    for word in group
}
CJK_UNIT = "|".join(sorted((w for w in [*UNITS, *SCALES] if w > "\u3000"), key=len, reverse=True))
NEGATIONS = frozenset(
    _list("""not no never none neither nor cannot cant dont doesnt didnt isnt arent wasnt werent
        wont hasnt havent hadnt couldnt shouldnt wouldnt without unable nicht kein keine pas nao
        nunca""")
)
# Words of attribution and connection, which a faithful answer adds freely.
FILLERS = frozenset(
    _list("""according additionally although approximately around based currently dated especially
        even example finally furthermore generally however include includes including indeed
        instance instead like may moreover nearly note often one overall page published report
        reported reports roughly said say says several since source sources specifically state
        stated states still therefore though thus typically unfortunately us usually various via
        well whereas within yes yet disagree differ older newer""")
)
HEDGES = frozenset(
    ["about", "around", "roughly", "approximately", "nearly", "almost", "over", "than", "under"]
)
SYNONYMS = {
    stem(word): group[0]
    for group in _groups(
        """1 one first, 2 second, over above, under below, begin start commence, end finish
        conclude, buy purchase, cost price fee charge, win victory victorious, beat defeat, die
        death dead, born birth, build construct, large big, largest biggest, weigh weight, allow
        permit, ban prohibit forbid forbidden, increase rise raise grow, decrease decline drop
        fall cut reduce, film movie, car vehicle, child kid, doctor physician, company firm,
        release launch, usa america american, uk britain british, marry marriage, choose select
        pick, fix repair, ship shipment deliver delivery, tall height, long length, wide width,
        lose loss"""
    )
    for word in group
}


def key_of(word: str) -> str:
    """What a word has in common with its other forms and its synonyms."""
    return SYNONYMS.get(stem(word), stem(word))


_OPPOSED = _groups(
    """increase decrease, win lose, before after, more less, more fewer, over under, higher
        lower, highest lowest, largest smallest, maximum minimum, allow ban, approve reject,
        accept reject, open close, legal illegal, possible impossible, enable disable, faster
        slower, longer shorter, north south, east west, buy sell, first last, required optional,
        mandatory optional"""
)
OPPOSITES = {
    key_of(word): {
        key_of(other) for pair in _OPPOSED if word in pair for other in pair if other != word
    }
    for pair in _OPPOSED
    for word in pair
}
# Words that say little: a paraphrase brings its own, so their absence from a source counts less.
GENERAL = frozenset(
    key_of(word)
    for word in _list(
        """ability able answer addition advise affect allow amount appear apply approach area
        aspect associate available become call case cause certain change come common compare
        consider consist context continue contribute create crucial current depend describe
        detail determine different due effect enhance ensure essential exact factor feature find
        follow general get give go good happen help important indicate individual information
        initial involve keep key kind know known later latest lead locate main make mean mention
        name need note number occur offer option order part particular people person place
        possible potential previous process provide range receive recent recommend refer regard
        relate remain require result role serve set short show significant summary situation
        specific suggest take term thing time total type use vary want way work"""
    )
)
