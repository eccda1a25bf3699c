use crate::support::*;

#[test]
fn images_exchange_keys_with_pipelined_requests() {
    let script = r#"
        printf '%s\n' 'cmd=init pmi_version=1 pmi_subversion=1' cmd=get_maxes cmd=get_appnum cmd=get_universe_size \
            "cmd=put kvsname=k key=k$PMI_RANK value=v=$PMI_RANK" cmd=barrier_in \
            "cmd=get kvsname=k key=k$(((PMI_RANK + 1) % 3))" 'cmd=get kvsname=k key=absent' \
            'cmd=get kvsname=k key=PMI_process_mapping' cmd=finalize >&$PMI_FD
        replies=$(head -n 10 <&$PMI_FD)
        if image 1; then echo "$replies"; fi"#;
    let expected = "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0
cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024
cmd=appnum appnum=0
cmd=universe_size size=3
cmd=put_result rc=0 msg=success
cmd=barrier_out
cmd=get_result rc=0 msg=success value=v=1
cmd=get_result rc=-1 msg=key_not_found value=unknown
cmd=get_result rc=0 msg=success value=(vector,(0,1,3))
cmd=finalize_ack
";
    assert_eq!(run(&mut job("-n 3", script)), outcome(0, expected, ""));
}

#[test]
fn replies_wait_for_a_client_that_reads_late() {
    let script = "yes cmd=get_maxes | head -n 50000 >&$PMI_FD; head -n 50000 <&$PMI_FD | wc -l";
    assert_eq!(run(&mut job("-n 2", script)), outcome(0, "50000\n50000\n", ""));
}

#[test]
fn a_barrier_that_cannot_complete_ends_the_job() {
    let error = "cafrun: image 2 ended before it had joined the others, who wait for it\n";
    for script in ["if image 2; then sleep 0.2; exit; fi; barrier", "if image 2; then exit; fi; sleep 0.2; barrier"] {
        assert_eq!(run(&mut job("-n 3", script)), outcome(1, "", error));
    }
}

#[test]
fn abort_and_unknown_requests_end_the_job() {
    let aborted = run(&mut job("-n 2", "if image 2; then pmi 'cmd=abort exitcode=9'; else barrier; fi"));
    assert_eq!(aborted, outcome(9, "", "cafrun: image 2 aborted the job with code 9\n"));
    let unknown = run(&mut job("-n 1", "pmi mcmd=spawn"));
    assert_eq!(unknown, outcome(1, "", "cafrun: image 1 sent an unsupported PMI request: \"mcmd=spawn\"\n"));
}
