use crate::support::*;
use std::io::{self, Read, Write};
use std::process::Stdio;

#[test]
fn only_image_one_reads_input() {
    assert_eq!(run(&mut shell(r#"printf 'a\nb\n' | "$0" -n 3 -l cat"#)), outcome(0, "[1] a\n[1] b\n", ""));
}

#[test]
fn a_prompt_appears_before_its_answer() {
    let script = r#"if image 1; then printf 'n? '; read -r n; echo "got $n"; fi"#;
    let mut launcher = job("-n 2 --label", script).stdin(Stdio::piped()).spawn().unwrap();
    let mut prompt = [0; 7];
    launcher.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"[1] n? ");
    launcher.stdin.as_mut().unwrap().write_all(b"5\n").unwrap();
    assert_eq!(launcher.wait_with_output().unwrap().stdout, b"got 5\n");
}

#[test]
fn bytes_pass_unchanged() {
    let output = job("-n 1", &format!("cat '{CAFRUN}'")).output().unwrap();
    assert!(output.stdout == std::fs::read(CAFRUN).unwrap());
}

#[test]
fn streams_stay_apart_and_can_be_reopened() {
    assert_eq!(run(&mut job("-n 1", "echo a >/dev/stdout; echo b >/dev/stderr")), outcome(0, "a\n", "b\n"));
}

#[test]
fn lines_in_pieces_do_not_mix() {
    let (_, output, _) =
        run(&mut job("-n 3", "for _ in 1 2 3; do printf $PMI_RANK; sleep 0.05; done; echo; printf end"));
    assert_eq!(sorted(&output), ["000", "111", "222", "end", "end", "end"]);
}

#[test]
fn huge_lines_do_not_mix_or_fill_memory() {
    let script = r"
        head -c 20000000 /dev/zero | tr '\0' $PMI_RANK; echo; barrier
        if image 1; then awk '/VmHWM/ { print $2 }' /proc/$PPID/status >&2; fi";
    let (_, output, peak_kib) = run(&mut job("-n 3", script));
    assert!(sorted(&output) == ["0", "1", "2"].map(|digit| digit.repeat(20_000_000)));
    assert!(peak_kib.trim().parse::<u32>().unwrap() < 16_000, "{peak_kib}");
}

#[test]
fn an_unfinished_line_cannot_deadlock_the_job() {
    let script = "if image 1; then printf working; sleep 0.2; fi; barrier; image 1 || seq 500000; barrier";
    let (status, output, _) = run(&mut job("-n 2", script));
    assert_eq!((status, output.lines().count()), (0, 500_001));
}

#[test]
fn a_slow_reader_loses_nothing() {
    let (_, output, _) = run(&mut shell(r#""$0" -n 3 -l seq 150000 | (sleep 0.5; cat)"#));
    for image in 1..=3 {
        let label = format!("[{image}] ");
        let numbers = output.lines().filter_map(|line| line.strip_prefix(&label));
        assert!(numbers.map(|number| number.parse::<u32>().unwrap()).eq(1..=150_000));
    }
}

/// The images pass a token round a ring of their own, which the launcher does not see.
#[test]
fn output_keeps_the_order_of_synchronisation() {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(run(shell("mkfifo 0 1 2").current_dir(&directory)).0, 0);
    let script = r#"
        exec 8<>$PMI_RANK 9<>$(((PMI_RANK + 1) % 3))
        if image 1; then seq 1000000 | sed 's/.*/flood/'; sleep 1; echo 0 >&8; fi
        for _ in {1..100}; do read -r n <&8; echo $n; echo $((n + 1)) >&2; echo $((n + 2)) >&9; done
        barrier"#;
    let (reader, writer) = io::pipe().unwrap();
    let spawned =
        job("-n 3", script).current_dir(&directory).stdout(writer.try_clone().unwrap()).stderr(writer).spawn();
    let output = io::read_to_string(reader).unwrap();
    assert!(spawned.unwrap().wait().unwrap().success());
    let numbers: Vec<u32> = output.lines().skip_while(|&line| line == "flood").map(|n| n.parse().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(0..600));
}
