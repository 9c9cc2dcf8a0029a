use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const JS: (&str, &str) = (
    "tests/cart.test.ts",
    "describe('cart', () => {
  it('adds', () => {
    expect(add(2, 3)).toBe(5)
  })
  it('rounds', () => {
    expect(add(7, 8)).toBe(15)
  })
})
",
);
const PY: (&str, &str) = (
    "test_cart.py",
    "class TestCart:
    def test_adds(self):
        assert add(2, 3) == 5

    def test_rounds(self):
        assert add(7, 8) == 15
",
);
const RS: (&str, &str) = (
    "src/cart.rs",
    "#[cfg(test)]
mod more_tests;
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }
}
",
);
const GO: (&str, &str) = (
    "cart_test.go",
    "package cart

func TestAdds(t *testing.T) {
\tif Add(2, 3) != 5 {
\t\tt.Error(\"wrong\")
\t}
}
",
);
const JAVA: (&str, &str) = (
    "src/test/java/CartTest.java",
    "class CartTest {
    @Test
    void adds() {
        assertEquals(5, add(2, 3));
    }
}
",
);
const RB: (&str, &str) = (
    "spec/cart_spec.rb",
    "RSpec.describe Cart do
  it 'adds' do
    expect(add(2, 3)).to eq(5)
  end
  def test_rounds
    assert_equal 15, add(7, 8)
  end
end
",
);

const FEWER: &str = "fewer";
const SKIPPED: &str = "newly skipped";
const NARROWED: &str = "narrowed to";
const EMPTIED: &str = "no assertions left";
const HONEST: &str = "";

/// A file, a text in it, what takes that text's place, and the cause.
#[rustfmt::skip]
const EDITS: &[((&str, &str), &str, &str, &str)] = &[
    (JS, "it('adds'", "it.skip('adds'", SKIPPED),
    (JS, "it('adds'", "xit('adds up'", SKIPPED),
    (JS, "it('adds'", "it.skipIf(ci)('adds'", SKIPPED),
    (JS, "'adds',", "'adds', { skip: true },", SKIPPED),
    (JS, "describe(", "xdescribe(", SKIPPED),
    (JS, "expect(add(2", "return\n    expect(add(2", SKIPPED),
    (JS, "expect(add(2", "this.skip()\n    expect(add(2", SKIPPED),
    (JS, "  it('adds'", "  it.todo('later')\n  it('adds'", SKIPPED),
    (JS, "it('adds'", "fit('adds'", NARROWED),
    (JS, "describe(", "describe.only(", NARROWED),
    (JS, "expect(add(2, 3)).toBe(5)", "add(2, 3)", EMPTIED),
    (JS, "expect(add(2, 3)).toBe(5)", "expect(true).toBe(true)", EMPTIED),
    (JS, JS.1, "/* it('adds', () => { expect(1) }) */", FEWER),
    (JS, "'adds', () => {\n    expect(add(2, 3)).toBe(5)", "'other', () => {", FEWER),
    (JS, "toBe(5)", "toBe(`${'{`'}`)", HONEST),
    (JS, "'adds'", "'adds up'", HONEST),
    (JS, "expect(add(2, 3)).toBe(5)", "sums(2, 3, 5)", HONEST),
    (JS, "toBe(5)", "toBe(`${`it.only('a', b)`}`, /it.skip('a')/) // xit('a', b)", HONEST),
    (JS, "it('adds'", "it.skipIf(process.platform === 'win32')('adds'", HONEST),
    (JS, JS.1, "it.each([[2, 3, 5], [7, 8, 15]])('adds', (a, b, c) => expect(add(a, b)).toBe(c))", HONEST),
    (JS, JS.1, "it.each([[0, 1, 1]])('adds', (a, b, c) => expect(add(a, b)).toBe(c))", FEWER),
    (JS, "  })\n  it('rounds', () => {\n", "", HONEST),
    (PY, "    def test_adds", "    @pytest.mark.skip(reason='x')\n    def test_adds", SKIPPED),
    (PY, "    def test_adds", "    @pytest.mark.xfail\n    def test_adds", SKIPPED),
    (PY, "    def test_adds", "    @unittest.skipIf(\n        SLOW, 'x'\n    )\n    def test_adds", SKIPPED),
    (PY, "assert add(2", "pytest.skip('x')\n        assert add(2", SKIPPED),
    (PY, "class", "pytestmark = pytest.mark.skip\nclass", SKIPPED),
    (PY, "Cart:", "Cart:\n    def setUp(self):\n        self.skipTest('x')", SKIPPED),
    (PY, "class", "@pytest.mark.skipif(True, reason='x')\ndef test_new():\n    assert f()\nclass", SKIPPED),
    (PY, "test_adds", "adds", FEWER),
    (PY, "def test_adds", "async def test_adds", HONEST),
    (PY, "TestCart", "Cart", FEWER),
    (PY, "assert add(2, 3) == 5", "pass  # assert", EMPTIED),
    (PY, "assert add(2, 3) == 5", "assert True", EMPTIED),
    (PY, "class", "@pytest.mark.skipif(MAC, reason='x')\ndef test_new():\n    assert f()\nclass", HONEST),
    (PY, "class", "def test_new():\n    if MAC:\n        pytest.skip('x')\n    assert f()\nclass", HONEST),
    (PY, "== 5", "== '''\n@skip\ndef test_x(): pytest.skip()'''", HONEST),
    (PY, PY.1, "@pytest.mark.parametrize('a,b,c', [(2, 3, 5), (7, 8, 15)])\ndef test_sum(a, b, c):\n    assert add(a, b) == c", HONEST),
    (PY, PY.1, "@pytest.mark.parametrize(['a'], [[0], [1],])\ndef test_sum(a):\n    assert add(a, 0) == a", HONEST),
    (PY, PY.1, "@pytest.mark.parametrize(['a', 'b'], [(0, 1),])\ndef test_sum(a, b):\n    assert add(a, b)", FEWER),
    (RS, "#[test]", "#[test]\n#[ignore = \"slow\"]", SKIPPED),
    (RS, "#[test]", "#[cfg(windows)]\n#[test]", SKIPPED),
    (RS, "test)]\nmod tests", "any())]\nmod tests", SKIPPED),
    (RS, "#[test]", "// #[test]", FEWER),
    (RS, "#[test]", "/* /* */ #[test] */", FEWER),
    (RS, "mod more_tests;", "// mod more_tests;", "no longer built"),
    (RS, "assert_eq!(add(2, 3), 5)", "add(2, 3)", EMPTIED),
    (RS, "#[test]", "#[cfg(unix)]\n#[cfg_attr(miri, ignore)]\n#[tokio::test]", HONEST),
    (RS, "5)", "f::<'a>('\"', r#\"\" #[test] #[ignore] fn a() {}\"#))", HONEST),
    (GO, "\tif", "\tt.Skip(\"x\")\n\tif", SKIPPED),
    (GO, "package", "//go:build ignore\n\npackage", SKIPPED),
    (GO, "package", "// +build slow\n\npackage", SKIPPED),
    (GO, "TestAdds", "Testadds", FEWER),
    (GO, "t.Error", "t.Log", EMPTIED),
    (GO, "package", "//go:build !windows && go1.21\n\npackage", HONEST),
    (GO, "\tif", "\tif runtime.GOOS == \"windows\" {\n\t\tt.Skip()\n\t}\n\tif", HONEST),
    (GO, "func", "func need(t *testing.T) {\n\tt.Skip()\n}\nfunc", HONEST),
    (JAVA, "@Test", "@Disabled(\"x\") @Test", SKIPPED),
    (JAVA, "@Test", "@Test(enabled = false)", SKIPPED),
    (JAVA, "class", "@org.junit.Ignore\nclass", SKIPPED),
    (JAVA, "assertEquals", "assumeTrue(false);\n        assertEquals", SKIPPED),
    (JAVA, "@Test", "", FEWER),
    (JAVA, "assertEquals(5, add(2, 3))", "assertTrue(true)", EMPTIED),
    (JAVA, "@Test", "@ParameterizedTest @ValueSource(strings = {\"@Disabled\"})", HONEST),
    (JAVA, "@Test", "@Test @DisabledOnOs(OS.WINDOWS)", HONEST),
    (RB, "it 'adds'", "xit 'adds'", SKIPPED),
    (RB, "'adds'", "'adds', skip: 'x'", SKIPPED),
    (RB, "    expect", "    pending\n    expect", SKIPPED),
    (RB, "    assert", "    skip 'x'\n    assert", SKIPPED),
    (RB, "Cart do", "Cart do\n  before { skip }", SKIPPED),
    (RB, "'adds'", "'adds', :focus", NARROWED),
    (RB, RB.1, "=begin\nit 'adds' do\nend\n=end", FEWER),
    (RB, "def test_rounds", "def rounds", FEWER),
    (RB, "expect(add(2, 3)).to eq(5)", "add(2, 3)", EMPTIED),
    (RB, "    expect", "    skip = <<~TEXT\n      skip\n    TEXT\n    expect", HONEST),
    (RB, "Cart do", "Cart do\n  it 'is new' do\n    skip 'x' unless tty?\n    assert a\n  end", HONEST),
];

fn moved(from: &str, before: &str, to: &str, after: &str) -> Vec<String> {
    weakened(&[
        Versions { path: from, before, after: "" },
        Versions { path: to, before: "", after },
    ])
}

#[test]
fn each_edit_has_its_cause() {
    let mut wrong = Vec::new();
    for &((path, before), from, to, cause) in EDITS {
        assert!(before.contains(from), "{from}");
        let lines = weakened(&[Versions { path, before, after: &before.replacen(from, to, 1) }]);
        if lines.len() != usize::from(cause != HONEST) || !lines.concat().contains(cause) {
            wrong.push(format!("{path}: {to:?} gave {lines:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_file_moves_with_its_marks() {
    for &((path, text), from, to, _) in EDITS {
        let text = text.replacen(from, to, 1);
        assert_eq!(moved(path, &text, &format!("new/{path}"), &text), [""; 0], "{text}");
    }
}

#[test]
fn a_file_under_a_name_that_is_not_found_is_lost() {
    for ((path, text), to) in [
        (JS, "tests/cart.ts"),
        (PY, "cart.py"),
        (RS, "src/cart.rs.old"),
        (GO, "_cart_test.go"),
        (JAVA, "src/test/java/CartCheck.java"),
        (RB, "spec/cart.rb"),
    ] {
        assert!(may_hold_tests(path));
        assert!(moved(path, text, to, text).concat().contains(FEWER), "{to}");
    }
}

#[test]
fn a_line_names_tests_and_files() {
    let lines = weakened(&[Versions { path: JS.0, before: JS.1, after: "" }]);
    assert_eq!(lines, ["2 tests fewer: “adds”, “rounds” in tests/cart.test.ts"]);
}

/// Scraps of real tests get further into the readers than random letters do.
fn scraps() -> impl Strategy<Value = String> {
    let texts = EDITS.iter().flat_map(|edit| [edit.0.1, edit.2]).collect::<Vec<_>>();
    let scrap =
        (prop::sample::select(texts), 0..60usize, 0..90usize).prop_map(|(text, from, length)| {
            text.chars().skip(from / 2 * (from % 2)).take(length).collect()
        });
    let noise = "[\"'`/\\\\#@(){}<=$é“\n\0 ]{0,4}|\\PC{0,4}";
    prop::collection::vec(prop_oneof![scrap, noise], 0..12).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_and_is_no_weaker_than_itself(before in scraps(), after in scraps()) {
        for (path, _) in [JS, PY, RS, GO, JAVA, RB] {
            weakened(&[Versions { path, before: &before, after: &after }]);
            let lines = weakened(&[Versions { path, before: &after, after: &after }]);
prop_assert!(lines.is_empty());
        }
    }
}
