//! The plan as a Graphviz or Mermaid diagram: the operators as written, boxed by MSCR.

use super::Plan;
use flume_plan::description::Operator;

impl Plan {
    /// The plan in Graphviz's DOT language.
    #[must_use]
    pub fn to_dot(&self) -> String {
        let mut lines = vec![
            format!("digraph \"{}\" {{", dot_text(self.description.job_name())),
            "  node [shape=box, style=rounded, fontname=\"sans-serif\"];".to_owned(),
        ];
        for (index, (title, members)) in self.boxes().into_iter().enumerate() {
            if let Some(title) = &title {
                lines.push(format!("  subgraph cluster_{index} {{"));
                lines.push(format!("    label=\"{}\";", dot_text(title)));
            }
            for id in members {
                let label = label(&self.description.operators[id], dot_text, "\\n");
                lines.push(format!("    op{id} [label=\"{label}\"];"));
            }
            lines.extend(title.map(|_| "  }".to_owned()));
        }
        for (from, to, is_value) in self.edges() {
            let style = if is_value { " [style=dashed]" } else { "" };
            lines.push(format!("  op{from} -> op{to}{style};"));
        }
        lines.join("\n") + "\n}\n"
    }

    /// The plan as a Mermaid flowchart.
    #[must_use]
    pub fn to_mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned()];
        for (index, (title, members)) in self.boxes().into_iter().enumerate() {
            if let Some(title) = &title {
                lines.push(format!("  subgraph mscr{index} [\"{}\"]", mermaid_text(title)));
            }
            for id in members {
                let label = label(&self.description.operators[id], mermaid_text, "<br>");
                lines.push(format!("    op{id}[\"{label}\"]"));
            }
            lines.extend(title.map(|_| "  end".to_owned()));
        }
        for (from, to, is_value) in self.edges() {
            lines.push(format!("  op{from} {} op{to}", if is_value { "-.->" } else { "-->" }));
        }
        lines.join("\n") + "\n"
    }

    /// Each edge, and whether it carries a value rather than a collection.
    pub(crate) fn edges(&self) -> impl Iterator<Item = (usize, usize, bool)> {
        self.description.operators.iter().enumerate().flat_map(|(to, operator)| {
            let records = operator.inputs.iter().map(move |&from| (from, to, false));
            records.chain(operator.uses.iter().map(move |&from| (from, to, true)))
        })
    }

    /// The MSCR of each operator. One that is in several is given the first.
    pub(crate) fn mscr_of_operators(&self) -> Vec<Option<usize>> {
        let mut owners = vec![None; self.description.operators.len()];
        let mut claim = |id: usize, mscr: usize| {
            owners[id].get_or_insert(mscr);
        };
        for (index, mscr) in self.description.mscrs.iter().enumerate() {
            let mapped = mscr.inputs.iter().flat_map(|input| &input.operators);
            let grouped = mscr.groups.iter().flat_map(|group| {
                [&group.operator].into_iter().chain(&group.combiner).chain(&group.reducer)
            });
            mapped.chain(grouped).for_each(|&id| claim(id, index));
        }
        for stage in &self.description.stages {
            stage.operators.iter().for_each(|&id| claim(id, stage.mscr));
        }
        owners
    }

    pub(crate) fn mscr_title(&self, index: usize) -> String {
        let context = self.description.mscrs[index].context.as_ref();
        format!("MSCR {}{}", index + 1, context.map_or(String::new(), |c| format!(" (in {c})")))
    }

    /// Each MSCR's title and operators, then the operators that are in none.
    fn boxes(&self) -> Vec<(Option<String>, Vec<usize>)> {
        let titles = (0..self.description.mscrs.len()).map(|index| Some(self.mscr_title(index)));
        let mut boxes: Vec<_> = titles.chain([None]).map(|title| (title, Vec::new())).collect();
        for (id, mscr) in self.mscr_of_operators().into_iter().enumerate() {
            boxes[mscr.unwrap_or(self.description.mscrs.len())].1.push(id);
        }
        boxes
    }
}

fn label(operator: &Operator, escape: fn(&str) -> String, line_break: &str) -> String {
    let name = operator.name.as_ref().map_or(String::new(), |name| format!("{name} = "));
    let place = format!("{}:{}", operator.file, operator.line);
    [escape(&(name + &operator.kind)), escape(&place)].join(line_break)
}

fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n")
}

fn mermaid_text(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _=.,:/()-".contains(c);
    let escape = |c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::Plan;

    #[test]
    fn a_strange_file_name_stays_text() {
        let plan = Plan::parse(r#"{"operators":[{"kind":"map","file":"a\\\"]<b>.rs","line":3}]}"#);
        assert!(plan.to_dot().contains(r#"op0 [label="map\na\\\"]<b>.rs:3"];"#));
        assert!(plan.to_mermaid().contains(r#"op0["map<br>a#92;#34;#93;#60;b#62;.rs:3"]"#));
    }
}
