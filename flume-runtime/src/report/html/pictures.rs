//! The page's three pictures, as SVG.

use std::collections::BTreeSet;
use std::time::Duration;

use super::layout::{Point, arrange};
use super::{colour_class, escape};
use crate::report::{Report, StageReport, units};

/// The pictures are set in a fixed-width font, so that a box can be sized without measuring.
const CHARACTER: f64 = 6.7;
const LINE: f64 = 15.0;
const PADDING: f64 = 9.0;
const MARGIN: f64 = 6.0;
const MAX_CHARACTERS: usize = 44;
/// A stage lists this many operators at most; the table has the rest.
const MAX_LISTED: usize = 14;
/// In a shorter stage, skew is mostly the noise of the scheduler.
const SKEW_MATTERS: Duration = Duration::from_millis(100);

/// A box of text.
#[derive(Default)]
struct Card {
    class: String,
    tooltip: String,
    /// Each line's class, its text, and a figure at its right end.
    lines: Vec<(&'static str, String, String)>,
}

impl Card {
    fn line(&mut self, class: &'static str, text: &str, figure: String) {
        self.lines.push((class, shorten(text, MAX_CHARACTERS), figure));
    }

    fn size(&self) -> Point {
        let widths = self.lines.iter().map(|(_, text, figure)| {
            text.chars().count() + if figure.is_empty() { 0 } else { figure.chars().count() + 2 }
        });
        let width = widths.max().unwrap_or(0) as f64 * CHARACTER;
        (width + 2.0 * PADDING, self.lines.len() as f64 * LINE + PADDING + 2.0)
    }

    fn draw(&self, (x, y): Point) -> String {
        let ((width, height), class, tooltip) = (self.size(), &self.class, escape(&self.tooltip));
        let mut svg = format!(
            "<g class='card {class}' transform='translate({x:.0} {y:.0})'><title>{tooltip}</title>\
             <rect width='{width:.0}' height='{height}' rx='6'/>"
        );
        for (row, (class, text, figure)) in (1..).zip(&self.lines) {
            let (y, right) = (f64::from(row) * LINE + 2.0, width - PADDING);
            svg += &format!("<text class='{class}' x='{PADDING}' y='{y}'>{}</text>", escape(text));
            if !figure.is_empty() {
                svg += &format!("<text class='figure' x='{right:.0}' y='{y}'>{figure}</text>");
            }
        }
        svg + "</g>\n"
    }
}

fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some(_) => text.chars().take(characters - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A panel of the page. `edges` has each edge's ends, and whether it carries no records.
fn draw_graph(
    label: &str,
    legend: &str,
    cards: &[Card],
    mut edges: Vec<(usize, usize, bool)>,
) -> String {
    // What a loop hands to its next round is left out.
    edges.retain(|(from, to, _)| from < to);
    let sizes: Vec<_> = cards.iter().map(Card::size).collect();
    let layout = arrange(&sizes, &edges.iter().map(|edge| (edge.0, edge.1)).collect::<Vec<_>>());
    let (width, height) = (layout.size.0 + 2.0 * MARGIN, layout.size.1 + 2.0 * MARGIN);
    // A picture shrinks a little to fit. Past that it takes a row to itself, and then scrolls.
    let least_width = width * 0.75;
    let mut svg = format!(
        "<section style='flex-basis:{:.0}px'><h2>{label} <small>{legend}</small></h2>\n\
         <div class='scroll graph' tabindex='0'><svg role='img' aria-label='{label}' \
         viewBox='-{MARGIN} -{MARGIN} {width:.0} {height:.0}' \
         style='max-width:{width:.0}px;min-width:{least_width:.0}px'>\n",
        least_width.max(400.0)
    );
    for (route, &(_, _, is_value)) in layout.routes.iter().zip(&edges) {
        let mut path = String::new();
        for &((x, y), (end_x, end_y)) in route {
            let (verb, middle) = (if path.is_empty() { 'M' } else { 'L' }, (y + end_y) / 2.0);
            let end_y = end_y - 1.0;
            path +=
                &format!("{verb}{x:.0} {y}C{x:.0} {middle} {end_x:.0} {middle} {end_x:.0} {end_y}");
        }
        let class = if is_value { "edge value" } else { "edge" };
        svg += &format!("<path class='{class}' d='{path}'/>\n");
    }
    svg.extend(cards.iter().zip(layout.corners).map(|(card, corner)| card.draw(corner)));
    svg + "</svg></div></section>"
}

impl Report {
    pub(super) fn draw_operators(&self) -> String {
        let owners = self.plan.mscr_of_operators();
        let cards = self.operators.iter().enumerate().map(|(id, operator)| {
            let tooltip = self.plan.description.describe(id).unwrap_or_default();
            let mut card = Card { class: colour_class(owners[id]), tooltip, ..Card::default() };
            card.line("title", &self.short_name(id), String::new());
            let rows = operator.rows_out.or(operator.rows_in);
            let direction = if operator.rows_out.is_some() { "out" } else { "in" };
            let figure = rows.map(|_| format!("{} {direction}", units::rows(rows)));
            card.line("dim", &format!("line {}", operator.line), figure.unwrap_or_default());
            card
        });
        let cards: Vec<_> = cards.collect();
        draw_graph(
            "As written",
            "coloured by MSCR; dashes carry a value",
            &cards,
            self.plan.edges().collect(),
        )
    }

    pub(super) fn draw_stages(&self) -> String {
        let stages = &self.plan.description.stages;
        let cards: Vec<_> = (0..stages.len()).map(|id| self.stage_card(id)).collect();
        let mut ancestors: Vec<BTreeSet<usize>> = Vec::new();
        let mut edges = Vec::new();
        for (to, stage) in stages.iter().enumerate() {
            let earlier = stage.after.iter().filter_map(|&from| ancestors.get(from));
            let implied: BTreeSet<_> = earlier.flatten().copied().collect();
            for &from in &stage.after {
                // A wait that follows from the other edges would only add clutter.
                let mut written = stages[from].operators.iter().skip(1).chain(&stages[from].stores);
                let feeds = written.any(|&operator| operator == stage.root);
                edges.extend((feeds || !implied.contains(&from)).then_some((from, to, !feeds)));
            }
            ancestors.push(implied.into_iter().chain(stage.after.iter().copied()).collect());
        }
        draw_graph("As run", "each box is one fused function; dashes are waits", &cards, edges)
    }

    fn stage_card(&self, id: usize) -> Card {
        let (planned, stage) = (&self.plan.description.stages[id], &self.stages[id]);
        let tooltip =
            [self.plan.mscr_title(planned.mscr)].into_iter().chain(stage.decisions.clone());
        let tooltip = tooltip.collect::<Vec<_>>().join("\n");
        let mut card = Card { class: colour_class(Some(planned.mscr)), tooltip, lines: Vec::new() };
        let title = format!("{}. MSCR {} {}", id + 1, planned.mscr + 1, planned.role);
        let time = (stage.runs > 0).then(|| units::time(stage.elapsed));
        card.line("title", &title, time.unwrap_or_default());
        for &operator in stage.operators.iter().take(MAX_LISTED) {
            card.line("plain", &self.short_name(operator), String::new());
        }
        if let Some(more @ 1..) = stage.operators.len().checked_sub(MAX_LISTED) {
            card.line("plain", &format!("and {more} more"), String::new());
        }
        let volumes = [
            ("read", stage.bytes_read),
            ("shuffled", stage.bytes_shuffled),
            ("spilled", stage.bytes_spilled),
        ];
        for (name, bytes) in volumes.into_iter().filter(|&(_, bytes)| bytes > 0) {
            card.line("dim", name, units::bytes(bytes));
        }
        if stage.tasks > 1 && stage.elapsed >= SKEW_MATTERS {
            card.line("dim", "skew", format!("{:.1}", stage.skew));
        }
        if let Some(status) = stage.status() {
            card.line("dim", &status, String::new());
        }
        card
    }

    fn short_name(&self, id: usize) -> String {
        let operator = &self.operators[id];
        operator.name.as_ref().map_or(String::new(), |name| format!("{name} = ")) + &operator.kind
    }

    pub(super) fn draw_timeline(&self) -> String {
        const NAMES: f64 = 250.0;
        const TRACK: f64 = 820.0;
        const ROW: f64 = 20.0;
        let total = self.elapsed.as_secs_f64().max(1e-6);
        let x = |seconds: f64| NAMES + seconds / total * TRACK;
        let (width, height) = (NAMES + TRACK + 90.0, (self.stages.len() + 1) as f64 * ROW);
        let mut svg = format!(
            "<svg role='img' aria-label='When each stage ran' viewBox='0 0 {width} {height}' \
             style='min-width:800px'>\n"
        );
        let step = tick_step(total);
        for tick in (0..).map(|i| f64::from(i) * step).take_while(|&tick| tick <= total) {
            let (scale, unit) = if step < 0.1 { (1e3, "ms") } else { (1.0, "s") };
            let (x, label) = (x(tick), (tick * scale * 1e4).round() / 1e4);
            svg += &format!(
                "<path class='grid' d='M{x:.1} 16V{height}'/>\
                 <text class='dim tick' x='{x:.1}' y='11'>{label} {unit}</text>\n"
            );
        }
        for (id, stage) in self.stages.iter().enumerate() {
            let StageReport { name, spans, .. } = stage;
            let class = colour_class(self.plan.description.stages.get(id).map(|stage| stage.mscr));
            let (top, name) = ((id + 1) as f64 * ROW + 3.0, format!("{}. {name}", id + 1));
            let (baseline, name) = (top + 11.0, escape(&shorten(&name, 36)));
            svg += &format!("<g class='{class}'><text y='{baseline}'>{name}</text>");
            let mut end = NAMES;
            for span in spans {
                let start = x(span.start.as_secs_f64());
                end = x(span.end.as_secs_f64()).max(start + 1.5);
                svg += &format!(
                    "<rect class='span' x='{start:.1}' y='{top}' width='{:.1}' height='14' rx='2'/>",
                    end - start
                );
            }
            let status = stage.status().filter(|_| stage.runs == 0);
            let (x, label) = (end + 6.0, status.unwrap_or_else(|| units::time(stage.elapsed)));
            svg += &format!("<text class='dim' x='{x:.1}' y='{baseline}'>{label}</text></g>\n");
        }
        svg + "</svg>"
    }
}

/// One, two or five times a power of ten, which divides `total` into ten parts at most.
fn tick_step(total: f64) -> f64 {
    let power = 10_f64.powf((total / 10.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    steps.find(|step| total / step <= 10.0).unwrap_or(10.0 * power)
}
