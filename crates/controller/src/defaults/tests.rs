use super::*;

fn parse(boundaries: &str, defaults: &str, conditionals: &str) -> Result<Defaults, String> {
    let data = [
        ("boundaries", boundaries),
        ("defaults", defaults),
        ("conditionals", conditionals),
    ];
    Defaults::parse(
        &data
            .map(|(key, text)| (key.to_owned(), text.to_owned()))
            .into(),
    )
}

/// What becomes of `spec.tags` under a boundary.
fn outcome(boundary: &str, default: &str, own: Value) -> Value {
    let defaults = parse(
        &boundary.replace("PATH", "[spec.tags]"),
        &format!("spec: {{tags: {default}}}"),
        "",
    )
    .unwrap();
    let mut document = json!({"metadata": {}, "spec": {"tags": own}});
    defaults.apply(&mut document);
    document["spec"]["tags"].clone()
}

#[test]
fn each_boundary_has_its_winner() {
    let tag = |key, value| json!({"key": key, "value": value});
    let (default, own) = (
        "[{key: a, value: theirs}, {key: b, value: theirs}]",
        json!([tag("a", "own"), tag("c", "own")]),
    );
    let theirs = json!([tag("a", "theirs"), tag("b", "theirs")]);
    let cases = [
        ("", own.clone()),
        ("restricted: PATH", theirs.clone()),
        ("shared: {replace: PATH}", own.clone()),
        (
            "shared: {merge: PATH}",
            json!([tag("a", "theirs"), tag("b", "theirs"), tag("c", "own")]),
        ),
        (
            "shared: {mergeOverride: PATH}",
            json!([tag("a", "own"), tag("b", "theirs"), tag("c", "own")]),
        ),
    ];
    for (boundary, expected) in cases {
        assert_eq!(
            outcome(boundary, default, own.clone()),
            expected,
            "{boundary}"
        );
        if !boundary.is_empty() {
            assert_eq!(outcome(boundary, default, json!([])), theirs, "{boundary}");
        }
    }
    assert_eq!(
        outcome("restricted: PATH", "null", own.clone()),
        Value::Null
    );
    assert_eq!(outcome("shared: {merge: PATH}", "null", own.clone()), own);
}

#[test]
fn maps_merge_by_key_and_plain_lists_as_sets() {
    let own = json!({"a": "own", "c": "own"});
    assert_eq!(
        outcome("shared: {merge: PATH}", "{a: x, b: x}", own.clone()),
        json!({"a": "x", "b": "x", "c": "own"})
    );
    assert_eq!(
        outcome("shared: {mergeOverride: PATH}", "{a: x, b: x}", own),
        json!({"a": "own", "b": "x", "c": "own"})
    );
    assert_eq!(
        outcome("shared: {merge: PATH}", "[a, b]", json!(["b", "c"])),
        json!(["a", "b", "c"])
    );
}

#[test]
fn a_conditional_outranks_the_defaults_where_its_selector_matches() {
    let annotations = json!({"example.com/os": "windows", "tier": "web"});
    let matching = [
        "",
        "tier",
        "tier=web",
        "tier == web",
        "!gpu",
        "gpu!=yes",
        "example.com/os in (linux, windows), tier notin (db)",
    ];
    let others = [
        "gpu",
        "!tier",
        "tier!=web",
        "tier=web,gpu",
        "tier in (db)",
        "tier=",
    ];
    for (selector, matches) in matching
        .map(|it| (it, true))
        .into_iter()
        .chain(others.map(|it| (it, false)))
    {
        let conditionals = format!(
            "- annotationSelector: '{selector}'\n  defaults: {{spec: {{image: b, labels: {{k: b}}}}}}"
        );
        let boundaries = "{restricted: [spec.image], shared: {merge: [spec.labels]}}";
        let defaults = parse(
            boundaries,
            "spec: {image: a, labels: {k: a, l: a}}",
            &conditionals,
        )
        .unwrap();
        let mut document = json!({"metadata": {"annotations": annotations}, "spec": {}});
        defaults.apply(&mut document);
        let word = if matches { "b" } else { "a" };
        assert_eq!(
            document["spec"],
            json!({"image": word, "labels": {"k": word, "l": "a"}}),
            "{selector}"
        );
    }
}

#[test]
fn values_stay_as_they_were_typed_however_the_text_was_saved() {
    let expected = json!({"version": "1.30", "account": "012345678901", "answer": "no"});
    let boundary = "\u{feff}Shared:\r\n  MERGE: PATH\r\n  replace:\r\nrestricted:\r\n";
    assert_eq!(
        outcome(
            boundary,
            "{version: 1.30, account: 012345678901, answer: no}",
            Value::Null
        ),
        expected
    );
}

#[test]
fn a_mistake_is_named_and_lifts_no_boundary() {
    let cases = [
        (parse("restriced: [spec.image]", "", ""), "`restriced`"),
        (
            parse("restricted: spec.image", "", ""),
            "`restricted` must be a list",
        ),
        (parse("restricted: [eks.image]", "", ""), "\"eks.image\""),
        (
            parse("restricted: [metadata.name]", "", ""),
            "\"metadata.name\"",
        ),
        (
            parse("restricted: [spec.a]\nrestricted: [spec.b]", "", ""),
            "line 2: `restricted` is given twice",
        ),
        (parse("", "spec: [", ""), "`defaults`, line 1"),
        (parse("", "- spec", ""), "`defaults` must be a map"),
        (
            parse("", "", "- annotationSelector: a in b"),
            "`a in b` is not a selector",
        ),
        (
            parse("", "", "- annotationSelector: a=b c"),
            "is not a selector",
        ),
    ];
    for (outcome, words) in cases {
        let message = outcome.unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_key_or_a_field_that_does_not_exist_is_named() {
    let read = |key: &str, text: &str| Defaults::read(&[(key.to_owned(), text.to_owned())].into());
    let cases = [
        ("boundary", "restricted: [spec.eks]", "the key `boundary`"),
        (
            "boundaries",
            "restricted: [spec.eks.configuration.subnet]",
            "`spec.eks.configuration.subnet`",
        ),
        (
            "boundaries",
            "shared: {merge: [spec.eks.minsize]}",
            "`spec.eks.minsize`",
        ),
        ("defaults", "eks: {minSize: 1}", "`defaults` names `eks`"),
        (
            "conditionals",
            "- defaults: {spec: {eks: {configuration: {tgas: []}}}}",
            "configuration.tgas`",
        ),
    ];
    for (key, text, words) in cases {
        let message = read(key, text).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
    read(
        "boundaries",
        "restricted: [spec.eks.configuration.labels.any, metadata.annotations.any]",
    )
    .unwrap();
    read(
        "defaults",
        "spec: {eks: {configuration: {labels: {any: thing}}}}",
    )
    .unwrap();
}
