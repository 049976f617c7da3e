"""Everyday English words that often begin a sentence or stand in capitals, and alone are no name."""

_SMALL = """above according across actually against ago almost alone along already although always among another anybody
    anyone anything anyway anywhere apart around away back behind below beside besides between beyond cannot despite
    down earlier either else enough even ever every everybody everyone everything everywhere except far few first
    further hence however indeed inside instead last later least less let like many may maybe meanwhile must near
    neither never nevertheless next no nobody non none nor not nothing now off often otherwise outside per perhaps plus
    quite rather second several shall since somebody someone something sometimes soon still therefore third though
    throughout thus together toward towards under unless unlike upon usually versus via whatever whenever whereas
    wherever whether whichever within without yet one two three four five six seven eight nine ten half twice"""
_TALK = """ah aw awesome bye cheers congrats cool dear excellent fine glad good great haha hello hey hi hmm hope lol
    nice nope oh ok okay oops perfect please right sorry sounds looks seems sure thank thanks well whoa wow yay yeah yep
    yes yup"""
_TIME = """monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays
    saturdays sundays january february march april june july august september october november december jan feb mar
    apr jun jul aug sep sept oct nov dec today tomorrow tonight yesterday morning evening night day days week weeks
    month months year years time times pm utc"""
_VERBS = """add allow apply ask assume avoid begin bring build built call change check choose clean clear close commit
    compare confirm consider continue copy create define delete deploy disable done drop edit enable end ensure explain
    fetch find finish fix follow found get give given go going got handle help hold ignore implement import include
    install keep know leave left limit list load log look made make mark mean mention merge move need open pass pick
    pin prefer prevent print pull push put raise read record refactor remember remove rename replace report require
    reset restart return review run running save say see send set show skip split start stay stop store switch take
    talk tell test think treat try turn update upgrade use used using validate verify wait want watch work wrap write"""
_PLAIN = """answer bad best better big born case cause context current decision default detail details error example
    examples fact false file files final full general goal high idea important info issue item key kind large line long
    low main name new note notes old overview part people person place plan point problem question real reason result
    results rule rules short side simple small state status step steps summary task term thing things tip todo top true
    type user users value warning way whole wrong agent assistant"""

COMMON_WORDS = frozenset(" ".join([_SMALL, _TALK, _TIME, _VERBS, _PLAIN]).split())
