"""Gives results the HTML by which a notebook displays them."""

from html import escape

from poolviz.analysis.compare.comparison import Comparison
from poolviz.analysis.explain.explanation import Explanation, headline
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times


def _row(tag: str, *cells: str) -> str:
    style = "text-align:left;vertical-align:top"
    return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


class ShownExplanation(Explanation):
    """An explanation that a notebook displays as cards."""

    def _repr_html_(self) -> str:
        # Only a notebook needs these.
        from poolviz.render.cards import box_cards
        from poolviz.render.palette import LIGHT
        from poolviz.render.picture import asset, colour_variables, derivation_only

        plan = self.plan
        if isinstance(plan, Plan):
            cards = derivation_only(plan, LIGHT)["html"]
        else:
            cards = "".join(box_cards(plan, box) for box in range(min(len(plan.boxes), 3)))
        title = f'<h3 class="pv-title">{escape(headline(plan))}</h3>'
        style = f"{colour_variables(LIGHT)};max-width:1000px;padding:8px"
        return f'<style>{asset("picture.css")}</style><div class="pv" style="{style}">{title}{cards}</div>'


class ShownComparison(Comparison):
    """A comparison that a notebook displays as a table."""

    def _repr_html_(self) -> str:
        head, rows = _row("th", "Output", "Frameworks", "Against the first"), []
        for group, difference in zip(self.groups, ["", *self.differences], strict=False):
            names = ", ".join(f"{FRAMEWORKS[name].title} ({each.level})" for name, each in group.evidence.items())
            rows.append(_row("td", times(group.output_shape), names, str(difference)))
        for title, reasons in (("Refused", self.refusals), ("Not modelled", self.not_modelled)):
            rows += [_row("td", title, FRAMEWORKS[name].title, why) for name, why in reasons.items()]
        table = f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
        return f"<p><b>{escape(self.headline)}</b></p>{table}<p>{escape(' '.join(self.footnotes))}</p>"
