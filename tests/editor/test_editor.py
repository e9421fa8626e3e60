"""What rust-analyzer offers inside `pipeline!`. `$0` is the cursor."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

from server import Server

ROOT = Path(__file__).resolve().parents[2]
MANIFEST = f"""
[package]
name = "user"
edition = "2024"
[profile.dev]
debug = false
[dependencies]
flume-runtime = {{ path = "{ROOT}/flume-runtime" }}
serde = {{ version = "1", features = ["derive"] }}
"""
PROGRAM = """
use flume_runtime::agg::{Count, MaxBy, Sum, fold};
use flume_runtime::pipeline;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Sale { shop: String, cents: u64 }

pipeline! {
    fn large(sales: PCollection<Sale>) -> PCollection<Sale> {
        sales.filter(|sale| sale.cents > 100)
    }

    fn job(path: &str) -> u64 {
        let sales = read_csv::<Sale>(path).delimiter(b';');
        let words = read_lines(path).flat_map(|line| line.split(' '));
        let by_shop = sales.key_by(|sale| sale.shop.clone());
        let totals = by_shop.map_values(|sale| sale.cents).reduce_by_key(|a, b| a + b);
        BODY
    }
}
"""

# The false error that the guide admits: one arm gives borrowed text, and the other owned.
ARMS_DIFFER = re.compile(r"let marked = if shouts")


class Editor(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.file = root / "src/lib.rs"
        cls.file.parent.mkdir()
        cls.file.touch()
        (root / "Cargo.toml").write_text(MANIFEST)
        shutil.copy(ROOT / "Cargo.lock", root)
        cls.server = Server(root)
        cls.addClassCleanup(cls.server.close)

    def offered(self, body, program=PROGRAM):
        result = self.server.ask("completion", self.file, program.replace("BODY", body))
        return {re.sub(r"\(.*", "", item["label"]) for item in (result or {}).get("items", [])}

    def hover(self, body):
        result = self.server.ask("hover", self.file, PROGRAM.replace("BODY", body))
        return result["contents"]["value"] if result else ""

    def test_fields_follow_a_bare_dot_in_any_closure(self):
        for body in [
            "sales.map(|sale| sale.$0)",
            "let kept = sales.filter(|sale| sale.cents > 1 && sale.$0);\n kept.len()",
            "let x = sales.map(|sale| { let n = sale.$0\n n });",
            "large(sales).sort_by_key(|sale| sale.$0)",
            "sales.reshuffle().map_init(|| 0, |state, sale| sale.$0)",
            "sales.parallel_do(|sale, a, b| a(sale.$0))",
            "by_shop.join(totals).map(|(shop, (sale, total))| sale.$0)",
            "by_shop.group_by_key().map(|(_, all)| all.map(|sale| sale.$0))",
            "by_shop.cogroup(totals, by_shop).map(|(_, (_, _, mut c))| c.next().unwrap().$0)",
            "by_shop.reduce_by_key(|a, b| b.$0)",
            "by_shop.group_by_key().aggregate_values(MaxBy(|sale| sale.$0))",
            "sales.aggregate(fold(0, |total, sale| total + sale.$0, |a, b| a + b))",
            "sales.write_csv(path).partition_by(|sale| sale.$0)",
            "for round in 0..3 { if round > 1 { sales.map(|sale| sale.$0) } }",
            "let all = sales.collect(); all[0].$0",
        ]:
            with self.subTest(body):
                self.assertLessEqual({"shop", "cents", "clone"}, self.offered(body))

    def test_fields_follow_a_dot_in_a_transform_and_in_an_expression(self):
        transform = PROGRAM.replace("sale.cents > 100", "sale.$0")
        self.assertIn("cents", self.offered("0", transform))
        expression = 'fn f() { pipeline! { read_csv::<Sale>("a").map(|s| s.$0) }; }'
        self.assertIn("cents", self.offered("0", PROGRAM + expression))

    def test_text_is_borrowed_before_a_shuffle_and_owned_after_it(self):
        before, after = "words.map(|word| word.$0)", "words.count().map(|(word, _)| word.$0)"
        self.assertIn("trim", self.offered(before))
        self.assertNotIn("into_bytes", self.offered(before))
        self.assertLessEqual({"trim", "into_bytes"}, self.offered(after))

    def test_operators_follow_a_bare_dot(self):
        for body in ["totals.$0", "let x = totals.$0\n totals.len()", "totals.$0\n let y = 1;"]:
            with self.subTest(body):
                self.assertLessEqual({"map", "join", "write_csv", "len"}, self.offered(body))
        self.assertNotIn("join", self.offered("sales.$0"))
        self.assertIn("aggregate_values", self.offered("totals.group_by_key().$0"))
        self.assertFalse([name for name in self.offered("totals.$0") if name.startswith("__")])

    def test_sources_and_their_options_are_offered(self):
        self.assertLessEqual({"read_csv", "read_lines"}, self.offered("let more = read$0"))
        after_source = self.offered("read_csv::<Sale>(path).no_header().$0")
        self.assertLessEqual({"delimiter", "with_rejects", "filter"}, after_source)
        self.assertNotIn("delimiter", self.offered("read_lines(path).$0"))
        self.assertLessEqual({"header", "append"}, self.offered("totals.write_csv(path).$0"))

    def test_hovering_shows_a_signature_and_docs(self):
        for body, phrases in {
            "totals.left_jo$0in(totals).len()": ["fn left_join", "Option<W>", "match nothing"],
            "words.cou$0nt().len()": ["fn count", "distinct element"],
            "read_js$0onl::<Sale>(path).len()": ["fn read_jsonl", "line of JSON"],
            "read_csv::<Sale>(path).no_qu$0otes().len()": ["fn no_quotes", "ordinary text"],
        }.items():
            for phrase in phrases:
                self.assertIn(phrase, self.hover(body))

    def test_hovering_shows_a_collections_elements(self):
        for value, elements in {
            "sales": "Sale",
            "words": "&str",
            "words.count()": "(String, u64)",
            "totals.left_join(words.map(|w| (w, Some(w))))": "(String, (u64, Option<Option<String>>))",
            "totals.map_values(|n| (n, ())).group_by_key().aggregate_values((Sum, Count))": "(String, (u64, u64))",
            "flatten([words, totals.keys()]).distinct()": "String",
        }.items():
            self.assertIn(f"PCollection<{elements}>", self.hover(f"let it = {value}; i$0t.len()"))

    def test_every_operator_and_option_is_known(self):
        syntax = ROOT / "flume-macros/src/syntax"
        names = re.findall(r"^ +\w+: (\w+)\(", (syntax / "operators.rs").read_text(), re.MULTILINE)
        names += re.findall(r'^ +\("(\w+)", &', (syntax / "options.rs").read_text(), re.MULTILINE)
        files = (ROOT / "flume-runtime/src/editor").glob("*.rs")
        declared = re.findall(r"pub fn (\w+)", "".join(file.read_text() for file in files))
        self.assertGreater(len(names), 70)
        self.assertEqual(set(names) - set(declared), set())

    def errors(self, text):
        found = self.server.ask("diagnostic", self.file, text)["items"]
        lines = text.split("\n")
        errors = (item for item in found if item["severity"] == 1)
        return [(lines[error["range"]["start"]["line"]], error["message"]) for error in errors]

    def test_right_programs_show_no_error(self):
        self.assertTrue(self.errors(PROGRAM.replace("BODY", "totals.len(1)")))
        files = [*ROOT.glob("examples/*/job.rs"), *ROOT.glob("tests/language/*.rs")]
        for file in files:
            with self.subTest(file.relative_to(ROOT)):
                text = re.sub(r"^(mod \w+;|#\[test\])$", "", file.read_text(), flags=re.MULTILINE)
                errors = [error for error in self.errors(text) if not ARMS_DIFFER.search(error[0])]
                self.assertEqual(errors, [])
