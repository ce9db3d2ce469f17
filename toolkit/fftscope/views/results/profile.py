"""A card's profile, and how well the model fits it."""

from collections.abc import Iterator

from fftscope.core.amounts import format_bytes
from fftscope.model.profile import Profile
from fftscope.views.blocks import Block, Facts, Notes, Paragraph, Span, Table, Tone
from fftscope.views.kinds import ResultView
from fftscope.views.parts import origin, summary_box


def describe(result: Profile) -> Iterator[Block]:
    device = result.provenance.device
    layouts = sum(plan.layout is not None for plan in result.measurements)
    facts = [
        ("Memory", format_bytes(device.total_bytes)),
        ("Plans", f"{len(result.measurements) - layouts:,} of {result.plans:,}"),
        *([("Plans with a layout", f"{layouts:,}")] if layouts else []),
        ("Crowds of small plans", f"{len(result.crowds):,}"),
        ("Passed over", f"{len(result.passed_over):,}"),
    ]
    headline = "Profile" if result.complete else "Unfinished profile"
    tone: Tone = "bad" if result.is_empty else "good" if result.complete else "close"
    yield summary_box(headline, tone, [origin(result.source, device), Facts(facts)])
    scores = {"shipped": result.shipped_accuracy, "refitted, held out": result.refitted_accuracy}
    rows = []
    for name, found in scores.items():
        if found:
            shares = (found.within_5_percent, found.worst_error, found.upper_holds)
            rows.append([name, f"{found.plans:,}", *(f"{share:.1%}" for share in shares)])
    yield Table(("Model", ">Plans", ">Within 5%", ">Worst error", ">Bound holds"), rows)
    if result.is_empty:
        yield Paragraph(Span("No plan succeeded, so this profile cannot be used yet.", "failed"))
    elif result.complete and not rows:
        yield Paragraph("No plan was large enough to score the model. Give a larger --plans.")
    yield Notes(result.notes)


VIEW = ResultView(Profile, "A card's profile", describe, lambda result: result.is_empty)
