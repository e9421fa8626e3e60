//! The report as one page, with no scripts and nothing to fetch.

mod layout;
mod pictures;

use super::text::Table;
use super::{Report, units};

/// How many colours `page.css` has for MSCRs.
const COLOURS: usize = 8;

impl Report {
    /// The report as an offline page: the graph as written, the fused stages and a timeline.
    #[must_use]
    pub fn to_html(&self) -> String {
        let figures = [
            ("time", units::time(self.elapsed)),
            ("threads", self.threads.to_string()),
            ("memory budget", units::bytes(self.memory_budget)),
            ("shuffled", units::bytes(self.bytes_shuffled())),
            ("spilled", units::bytes(self.bytes_spilled())),
        ];
        let figures =
            figures.map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>"));
        let error = self
            .error
            .as_ref()
            .map(|error| format!("<p class='error'><b>The job failed.</b> {}</p>", escape(error)));
        let decisions: String =
            self.decisions().map(|d| format!("<li>{}</li>", with_code(&d))).collect();
        let counters = self.counter_table().map(|counters| section("Counters", &table(&counters)));
        let outputs: String =
            self.output_lines().iter().map(|line| format!("<li>{}</li>", escape(line))).collect();
        let outputs =
            (!outputs.is_empty()).then(|| section("Outputs", &format!("<ul>{outputs}</ul>")));
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            job = escape(&self.job),
            summary = self.plan.summary(),
            figures = figures.concat(),
            error = error.unwrap_or_default(),
            operators = self.draw_operators(),
            stages = self.draw_stages(),
            timeline = self.draw_timeline(),
            stage_table = table(&self.stage_table()),
            decisions = decisions,
            counters = counters.unwrap_or_default(),
            outputs = outputs.unwrap_or_default(),
            operator_table = table(&self.operator_table()),
        )
    }
}

fn section(title: &str, html: &str) -> String {
    format!("<section><h2>{title}</h2><div class='scroll'>{html}</div></section>")
}

fn table(table: &Table) -> String {
    let mut html = String::from("<table>\n");
    for (index, row) in table.rows.iter().enumerate() {
        let tag = if index == 0 { "th" } else { "td" };
        html += "<tr>";
        for (column, cell) in row.iter().enumerate() {
            let class = if column < table.text_columns { "" } else { " class='number'" };
            html += &format!("<{tag}{class}>{}</{tag}>", with_code(cell));
        }
        html += "</tr>\n";
    }
    html + "</table>"
}

fn colour_class(mscr: Option<usize>) -> String {
    mscr.map_or(String::new(), |mscr| format!("c{}", mscr % COLOURS))
}

/// Escapes `text`, and sets what it has between backticks as code.
fn with_code(text: &str) -> String {
    let parts = text.split('`').map(escape).enumerate();
    parts.map(|(i, part)| if i % 2 == 0 { part } else { format!("<code>{part}</code>") }).collect()
}

fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}
