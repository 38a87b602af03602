use super::*;

/// A file's entries as `user@name#port:slots<max`, and what a bare name stands for.
fn read(text: &str) -> Result<String, String> {
    let file = file::parse("hosts", text, Dialect::OpenMpi).map_err(|e| e.report("error"))?;
    let show = |entry: &Entry| {
        let Login { name, user, port } = &entry.login;
        let slots = match entry.slots.unwrap_or(file.bare) {
            Slots::Count(count) => count.to_string(),
            Slots::Cpus => "*".into(),
        };
        let user = user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let port = port.map(|port| format!("#{port}")).unwrap_or_default();
        let most = entry.max_slots.map(|most| format!("<{most}")).unwrap_or_default();
        format!("{user}{name}{port}:{slots}{most}")
    };
    Ok(file.entries.iter().map(show).collect::<Vec<_>>().join(" "))
}

#[test]
fn each_launchers_form_of_file_is_read() {
    for (text, entries) in [
        ("a slots=2 max_slots=4\nann@b\nc max-slots=3 port=2222", "a:2<4 ann@b:* c#2222:3<3"),
        ("a:2 user=ann ifhn=10.0.0.1\nb binding=user:0,1", "ann@a:2 b:1"),
        ("a\na\nb\n", "a:1 a:1 b:1"),
        (
            "fd00::1 slots=2\n[fd00::2]:3\nann@[fe80::3%ib0]",
            "fd00::1:2 fd00::2:3 ann@fe80::3%ib0:1",
        ),
    ] {
        assert_eq!(read(text).unwrap(), entries);
    }
}

#[test]
fn a_file_as_people_type_it_reads_as_a_clean_one() {
    for text in [
        "\u{feff}a slots=2\r\nb slots=3\r\n",
        "# hosts\n\n  a\tSLOTS = 2  # two\n\n\tb  Slots=3#three",
        "a slots=2\rb\u{a0}slots=3\r",
    ] {
        assert_eq!(read(text).unwrap(), "a:2 b:3", "{text:?}");
    }
}

#[test]
fn a_bad_line_is_shown_with_its_number_and_the_fix() {
    for (line, phrase) in [
        ("b slot=2", "the nearest is slots"),
        ("b slots=two", "\"two\""),
        ("b slots=", "KEY=VALUE"),
        ("b 4", "HOST slots=4"),
        ("b c", "one host on each line"),
        ("b:2 slots=2", "twice"),
        ("b slots=4 max_slots=2", "max_slots=2"),
        ("b port=70000", "port number"),
        ("-oProxyCommand", "not a host name"),
        ("ann@-b", "not a host name"),
        ("-l@b", "not a user name"),
        ("b user=-F", "not a user name"),
        ("b;c", "not a host name"),
    ] {
        let report = read(&format!("# comment\r\na\r\n{line}\r\n")).unwrap_err();
        assert!(
            ["hosts, line 3", line, phrase].iter().all(|part| report.contains(part)),
            "{report}"
        );
    }
    assert!(read("# nothing\n").unwrap_err().contains("names no host"));
}

#[test]
fn a_key_without_effect_gets_a_warning() {
    let file = file::parse("hosts", "a\nb ifhn=b-ib\nc ifhn=c-ib", Dialect::Hydra).unwrap();
    assert!(file.warning.unwrap().to_string().contains("line 2: ifhn="));
}

fn slurm(nodes: &str, tasks: &str) -> Result<String, Error> {
    let variable = |name: &str| match name {
        "SLURM_JOB_ID" => Some("7".into()),
        "SLURM_JOB_NODELIST" => Some(nodes.into()),
        "SLURM_TASKS_PER_NODE" => Some(tasks.into()),
        _ => None,
    };
    let show = |entry: &Entry| match entry.slots {
        Some(Slots::Count(count)) => format!("{}:{count}", entry.login.name),
        _ => entry.login.name.clone(),
    };
    Ok(slurm::allocation(&variable)?.unwrap().iter().map(show).collect::<Vec<_>>().join(" "))
}

#[test]
fn slurms_compressed_lists_are_expanded() {
    assert_eq!(slurm("n[08-10,3],gpu", "4(x3),2,1").unwrap(), "n08:4 n09:4 n10:4 n3:2 gpu:1");
    assert_eq!(
        slurm("r[1-2]n[9-10]-ib", "1(x4)").unwrap(),
        "r1n9-ib:1 r1n10-ib:1 r2n9-ib:1 r2n10-ib:1"
    );
    assert_eq!(slurm("a,b", "1").unwrap(), "a b");
    let (deep, long) = ("n[1-4]".repeat(500), "n".repeat(300) + "[1-999999]");
    for nodes in ["n[1-", "n[3-1]", "n[a]", "n[0-99999999999]", "a,,b", "-a", &deep, &long] {
        assert!(slurm(nodes, "1").is_err(), "{nodes}");
    }
    for tasks in ["1(x", "x", "1(x99999999999)"] {
        assert!(slurm("a", tasks).is_err(), "{tasks}");
    }
}

#[test]
fn this_host_is_known_with_or_without_its_domain() {
    for name in
        ["Head", "head.example.org", "localhost", "localhost.localdomain", "127.0.1.1", "::1"]
    {
        assert!(here::is_spelled_as("head.example.org", name), "{name}");
    }
    for name in ["head2", "head.example.com", "10.0.0.1"] {
        assert!(!here::is_spelled_as("head.example.org", name), "{name}");
    }
    assert!(!same_name("10", "10.0.0.1"));
}
