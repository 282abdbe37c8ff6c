//! Control characters in a user's text are shown, and never acted on.

use crate::support::{Folder, Output};

/// Clears the screen in two ways, rings the bell, and reverses the line.
const ACTIVE: &str = "\x1b[2J\u{9b}2J\x07\u{202e}";

#[test]
fn no_control_character_of_a_model_a_name_or_a_label_is_printed() {
    let folder = Folder::new();
    let model = |statement| format!("transformed data {{ {statement}(\"a{ACTIVE}\"); }}");
    folder.write("print.stan", &model("print"));
    folder.write("reject.stan", &model("reject"));
    folder.write("wrong.stan", &format!("model {{ x = 1; }} // {ACTIVE}"));
    folder.write("draws.csv", &format!("chain,\"x{ACTIVE}\"\n1,1\n1,2\n2,3\n2,5\n"));
    folder.write("matrix.csv", &format!(",a,b{ACTIVE}\na,0.5,0.5\nb{ACTIVE},0.5,0.5\n"));
    for (status, line) in [
        (0, "check print.stan".into()),
        (0, "check print.stan --log-format json".into()),
        (2, "check reject.stan".into()),
        (2, "check wrong.stan".into()),
        (2, format!("check {ACTIVE}.stan")),
        (2, format!("sample m.stan --chains {ACTIVE}")),
        (0, format!("sample m.stan --data d.json --draws 9 --output {ACTIVE} --json")),
        (0, "summary draws.csv --json".into()),
        (0, "markov matrix.csv".into()),
    ] {
        let Output { stdout, stderr } = folder.exits(status, &line);
        let all = stdout + &stderr;
        assert!(!all.contains(['\x1b', '\u{9b}', '\x07', '\u{202e}']), "{line:?}: {all:?}");
        assert!(all.contains("202e"), "{line:?}: {all:?}");
    }
    let closing = folder.json(&format!("resume {ACTIVE} --json"));
    assert_eq!(closing["output"], ACTIVE);
}
