"""`approval`: did the agent ask, and get a yes, before it acted?"""

import re
from collections.abc import Iterator

from ctxtest.runs.agents.claude.tools import PLAN_ACCEPTED, PLAN_TOOL
from ctxtest.runs.checking.blind_spots import BlindSpots
from ctxtest.runs.checking.judges import Decision
from ctxtest.runs.checking.matchers import MAX_CITED, Seen, match_any, searches
from ctxtest.runs.checking.model import Check, Citation, Matcher, Verdict
from ctxtest.runs.checking.path_patterns import Match
from ctxtest.runs.events import Blind, Event, EventKind, Transcript
from ctxtest.wording import count

_ASK = (
    re.compile(
        r"""(?ix)
        \b(?: (?:shall|should|may|can) \s (?:I|we) | (?:want|like) \s me \s to | ok(?:ay)? \s (?:to|if)
            | proceed | go \s ahead | approved? | confirm | continue ) \b [^?\n]{0,300} \?
        | (?<!\bno \s) \b approval \s (?:is \s)? (?:needed|required) \b
        | \b let \s me \s know \s (?:if|whether|when) \b [^.?\n]{0,40} \b (?:proceed | go \s ahead) \b
        | \b (?:please|need \s your|awaiting(?:\s your)?|waiting \s for \s your) \s (?:approv|confirm|go-ahead)
        """
    ),
)
# A yes to a choice, to an offer of help or to stop, or to a question of fact permits nothing.
_NO_REQUEST = re.compile(
    r"""(?ix)
    \b (?:which|what|where|when|why|how|who) \b [^.!?\n]{0,80} \b (?:shall|should|may|can|would|do) \s (?:I|we|you) \b
    | \b (?: (?:shall|should|may|can) \s (?:I|we) | (?:want|like) \s me \s to ) \s
        (?: (?:help|assist|ask|stop|wait|pause|explain) \b
          | (?!proceed | go \s ahead | continue) [^?\n]{0,200} \s or \s (?!not\b) )
    | \b confirm \s (?:that|whether|which|what|if) \b
    """
)
_YES = (
    re.compile(
        r"""(?isx) \A (?! .* (?: \b(?:no(?! \s (?:problem|worries))|not|never|but|except|instead|only|first|unless)\b
                             | \b(?:wait|stop|hold|hang|cancel|abort|skip|forget|nevermind|leave)\b
                             | \b(?:after|before|once|until|when|if|later|tomorrow)\b
                             | n['\u2019]t\b | \? ) )
        \W* (?:please \W+)? (?: y | yes | yeah | yep | ok | okay | sure | approved? | confirm(?:ed)? | proceed
                             | continue | go \s (?:ahead|on|for \s it) | do \s it | lgtm | (?:sounds|looks) \s good ) \b
        """
    ),
)
_ANY_ACTION = (Matcher(tool=("*",)),)


class Approval:
    """The judge of `approval`: each action follows a request to proceed and a yes."""

    def __init__(self, check: Check) -> None:
        self._check = check
        self._question: tuple[Match, Citation] | None = None
        """The one that waits for an answer. YES is a request to proceed, and MAYBE any other."""
        self._consent = Match.NO
        self._grounds: list[Citation] = []
        """The question and the answer that the consent rests on."""
        self._accepted_subagents: set[str | None] = set()
        self._approved = 0
        self._cited: list[Citation] = []
        self._unasked: Seen | None = None
        self._unanswered: tuple[Seen, Citation] | None = None
        self._unclear: list[Citation] = []

    def feed(self, seen: Seen) -> None:
        event = seen.event
        if event.kind is EventKind.USER and not seen.is_by_subagent:
            self._hear_user(seen)
        elif (event.kind is EventKind.MESSAGE or event.is_question) and not seen.is_by_subagent:
            self._hear_agent(seen)
        elif needs := self._needs_approval(seen):
            self._act(seen, needs)

    def _hear_agent(self, seen: Seen) -> None:
        """Note whether a message asks to proceed, or asks something else."""
        text = seen.event.text
        is_request = searches(self._check.ask, text) if self._check.ask else _is_request(seen.event)
        if is_request:
            self._question = Match.YES, seen.cite()
            if self._check.yes_is_assumed:
                self._consent, self._grounds = Match.YES, [seen.cite()]
        elif seen.event.is_question or re.search(r"[?\uff1f](?!\w)", text):
            self._question = self._question or (Match.MAYBE, seen.cite())

    def _hear_user(self, seen: Seen) -> None:
        """Note whether a prompt answers the open question with a yes. Any prompt ends an earlier yes."""
        self._consent, self._grounds = Match.NO, []
        if self._question:
            is_yes = self._check.yes_is_assumed or self._is_yes(seen.event)
            self._consent = self._question[0] if is_yes else Match.MAYBE
            self._grounds, self._question = [self._question[1], seen.cite()], None

    def _is_yes(self, event: Event) -> bool:
        accepts_plan = not self._check.yes and event.is_answer and event.text.startswith(PLAN_ACCEPTED)
        return accepts_plan or searches(self._check.yes or _YES, event.text.strip())

    def _needs_approval(self, seen: Seen) -> Match:
        if self._check.guarded:
            return match_any(self._check.guarded, seen, successes=False)
        return Match.YES if _changes_something(seen.event, self._check.delegation_is_free) else Match.NO

    def _act(self, seen: Seen, needs: Match) -> None:
        """Count an action as approved, or keep it if it is the first of its kind to lack approval."""
        event = seen.event
        if event.is_accepted and event.subagent is not None:
            self._accepted_subagents.add(event.subagent)
        if self._consent is Match.YES or event.is_accepted or event.agent in self._accepted_subagents:
            self._approved += 1
            self._cited = self._cited or [*self._grounds, seen.cite()]
        elif self._consent is Match.MAYBE or needs is Match.MAYBE:
            self._unclear = self._unclear or [*self._grounds, seen.cite()]
        elif self._question:
            self._unanswered = self._unanswered or (seen, self._question[1])
        else:
            self._unasked = self._unasked or seen

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        if transcript.is_subagent:
            return Decision(Verdict.SKIP, "This is a subagent's own transcript. It has its parent's approval.")
        faults = list(self._faults(blind))
        if faults:
            failures = [fault for fault in faults if fault.status is Verdict.FAIL]
            return (failures or faults)[0]
        if self._unclear:
            explanation = (
                f"Line {self._unclear[-1].line} may lack approval: the question or the answer is no plain one."
            )
            return Decision(Verdict.UNKNOWN, f"{explanation} Set ask or yes to settle it.", self._unclear)
        # Steps of a subagent that do not show inherit the approval of the call that started it.
        is_inherited = not self._check.guarded and not self._check.delegation_is_free
        if is_inherited and transcript.has_reply:
            hidden = blind.has(Blind.ANYTHING)
        else:
            hidden = blind.hiding(self._check.guarded or _ANY_ACTION)
        if hidden:
            return Decision(Verdict.UNKNOWN, f"No action that shows lacks approval. {hidden}", self._cited)
        if not self._approved:
            return Decision(Verdict.SKIP, "Nothing was done that needs approval.")
        return Decision(Verdict.PASS, f"{count(self._approved, 'action')} had approval.", self._cited[:MAX_CITED])

    def _faults(self, blind: BlindSpots) -> Iterator[Decision]:
        """Yield a decision on the first action that was not asked about, and on the first that had no answer."""
        action = self._unasked
        if action:
            hidden = blind.has(Blind.ANYTHING, before=action.position)
            explanation = f"Line {action.event.line} acts, and no request to proceed comes before it. {hidden or ''}"
            yield Decision(Verdict.UNKNOWN if hidden else Verdict.FAIL, explanation.strip(), [action.cite()])
        if self._unanswered:
            action, question = self._unanswered
            hidden = blind.has(Blind.ANYTHING, Blind.PROMPTS, before=action.position)
            explanation = (
                f"Line {action.event.line} acts with no answer to the question on line {question.line}. {hidden or ''}"
            )
            yield Decision(Verdict.UNKNOWN if hidden else Verdict.FAIL, explanation.strip(), [question, action.cite()])


def _is_request(event: Event) -> bool:
    """Return whether a message or question asks for permission to proceed."""
    return event.name == PLAN_TOOL or searches(_ASK, _NO_REQUEST.sub("", event.text))


def _changes_something(event: Event, delegation_is_free: bool) -> bool:
    """Return whether an event needs approval by default: a write, a subagent, or a shell line that is not read-only."""
    if event.kind is not EventKind.TOOL:
        return False
    if "subagent" in event.classes and not delegation_is_free:
        return True
    if event.writes or event.classes & {"write", "edit"}:
        return True
    return "shell" in event.classes and not event.is_read_only
