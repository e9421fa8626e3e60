//! `show`: workers turn a few elements into text, and the driver prints it.

mod cells;
mod table;

use flume_core::agg::Aggregator;

/// Gathers the elements' texts, and prints them under a heading.
pub struct Show(pub &'static str);

impl Aggregator<String> for Show {
    type Accumulator = Vec<String>;
    type Output = ();

    fn create(&self) -> Vec<String> {
        Vec::new()
    }

    fn add(&self, texts: &mut Vec<String>, text: String) {
        texts.push(text);
    }

    fn merge(&self, texts: &mut Vec<String>, mut other: Vec<String>) {
        texts.append(&mut other);
    }

    /// A value is always finished on the driver.
    fn finish(&self, texts: Vec<String>) {
        let shown = format!("{}\n{}", self.0, table::laid_out(&texts));
        eprint!("{shown}");
    }
}
