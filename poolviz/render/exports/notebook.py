"""Results that display well in a notebook."""

from html import escape

from poolviz.analysis.compare.comparison import Comparison
from poolviz.analysis.explain.explanation import Explanation, headline
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times

_CELL = ' style="text-align:left;vertical-align:top"'


class ShownExplanation(Explanation):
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
    def _repr_html_(self) -> str:
        rows = [("Output", "Frameworks", "Against the first")]
        for group, difference in zip(self.groups, ["", *self.differences], strict=False):
            names = ", ".join(f"{FRAMEWORKS[name].title} ({each.level})" for name, each in group.evidence.items())
            rows.append((times(group.output_shape), names, str(difference)))
        for title, reasons in (("Refused", self.refusals), ("Not modelled", self.not_modelled)):
            rows += [(title, FRAMEWORKS[name].title, why) for name, why in reasons.items()]
        head, *body = (
            "".join(f"<{tag}{_CELL}>{escape(cell)}</{tag}>" for cell in row)
            for row, tag in zip(rows, ["th", *["td"] * len(rows)], strict=False)
        )
        table = (
            f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{row}</tr>' for row in body)}</tbody></table>"
        )
        return f"<p><b>{escape(self.headline)}</b></p>{table}<p>{escape(' '.join(self.footnotes))}</p>"
