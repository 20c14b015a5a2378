//! The pass manager, on passes of its own.

use std::sync::Arc;

use terrace_core::{Analysis, Attribute, Body, Context, Module, Source, bail};

use terrace_core::pass::*;

static WHOLE: Pass = Pass::on_module("whole", "", |_, _| Ok(())).with_options(&[PassOption::text("note", "", "")]);

static EACH: Pass = Pass::on_functions("each", "", |body, options| {
    let root = body.root();
    body.set_attribute(root, "test.width", Attribute::String(options.int("width").to_string().into()));
    Ok(())
})
.with_options(&[PassOption::int("width", 4, 1..=64, ""), PassOption::flag("eager", false, "")]);

static REFUSE: Pass = Pass::on_functions("refuse", "", |_, _| bail!("not this one"));

static CORRUPT: Pass = Pass::on_functions("corrupt", "", |body, _| {
    let root = body.root();
    body.set_attribute(root, "function_type", Attribute::Unit);
    Ok(())
});

fn parse(text: &str) -> terrace_core::Result<Pipeline> {
    Pipeline::parse(text, &[&WHOLE, &EACH, &REFUSE, &CORRUPT])
}

fn module() -> Module {
    let mut context = Context::default();
    terrace_dialects::register(&mut context);
    let source = Source::new("test", "func.func private @declared() func.func @defined() { return }");
    Module::parse(&Arc::new(context), &source).unwrap()
}

#[test]
fn pipelines_print_as_text_that_reads_back() {
    for (text, printed) in [
        ("", "builtin.module()"),
        ("whole, each , each{width=4}", "builtin.module(whole,func.func(each,each))"),
        ("func.func(each{ eager width = 16 }),whole", "builtin.module(func.func(each{width=16 eager=true}),whole)"),
        ("whole{note=a,b(c{d e})},whole{note=''}", r#"builtin.module(whole{note="a,b(c{d e})"},whole)"#),
        (r#"whole{note={a{b="} c"} d} }"#, r#"builtin.module(whole{note="a{b=\"} c\"} d"})"#),
        (r"whole{note='it\'s \\ {'}", r#"builtin.module(whole{note="it's \\ {"})"#),
    ] {
        assert_eq!(parse(text).unwrap().to_string(), printed);
        assert_eq!(parse(printed).unwrap().to_string(), printed);
    }
}

#[test]
fn mistakes_in_pipelines_are_located() {
    for (text, start, message) in [
        ("each,other", 5, "there is no pass `other`"),
        ("each,", 5, "expected the name of a pass"),
        ("each whole", 5, "expected `,` or the end"),
        ("each{height=1}", 5, "`each` has no option `height`"),
        ("each{width=65}", 11, "must be an integer from 1 to 64"),
        ("each{eager=maybe}", 11, "must be `true` or `false`"),
        ("each{width=1", 12, "expected an option or `}`"),
        ("whole{note}", 6, "must be a text"),
        ("whole{note='a}", 11, "not closed"),
        ("func.func(whole)", 10, "runs on the whole module"),
        ("func.func(func.func(each))", 10, "passes nest only"),
        ("builtin.module(each", 19, "expected `,` or `)`"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.to_string().contains(message), "{text}: {error}");
        assert_eq!(error.location().unwrap().span().unwrap().1.start, start, "{text}");
    }
}

#[test]
fn hooks_see_each_step_and_declarations_are_skipped() {
    let mut seen = Vec::new();
    PassManager::default()
        .instrument(&mut |step: &Step, module: &Module, _: &Outcome| {
            seen.push(format!("{step}: {}", module.to_string().matches("\"8\"").count()))
        })
        .run(&parse("whole,each{width=8}").unwrap(), &mut module())
        .unwrap();
    assert_eq!(seen, ["whole: 0", "each{width=8}: 1"]);
}

#[test]
fn errors_name_the_pass() {
    for (text, note) in [("each,refuse", "found by the pass `refuse`"), ("corrupt,each", "`corrupt` made this invalid")]
    {
        let error = PassManager::default().verify_each(true).run(&parse(text).unwrap(), &mut module()).unwrap_err();
        assert!(error.to_string().contains(note), "{error}");
    }
}

#[test]
fn an_analysis_lasts_until_its_body_is_edited() {
    struct Width(Option<Attribute>);

    impl Analysis for Width {
        fn compute(body: &Body) -> Self {
            Self(body.attribute(body.root(), "test.width").cloned())
        }
    }

    let mut seen = Vec::new();
    let mut look = |_: &Step, module: &Module, _: &Outcome| seen.push(module.bodies()[1].analysis::<Width>());
    PassManager::default()
        .instrument(&mut look)
        .run(&parse("each,whole,each{width=8}").unwrap(), &mut module())
        .unwrap();
    assert!(Arc::ptr_eq(&seen[0], &seen[1]));
    assert_eq!([&seen[1].0, &seen[2].0], [&Some("4".into()), &Some("8".into())]);
}
