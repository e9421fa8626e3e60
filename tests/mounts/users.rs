//! Owners, groups and access lists.

use crate::folder::Folder;
use crate::{in_namespace, run_in, this_test, write};

/// The owner, the group, the flags and the access lists of `path`.
fn access(folder: &Folder, path: &str) -> String {
    run_in(folder, &format!("getfacl --numeric {path}")).split_once('\n').unwrap().1.to_owned()
}

/// Makes `team/`, which gives its group and an access list to all that is made in it.
fn make_team_folder(folder: &Folder) {
    for command in
        ["mkdir team", "chgrp 4001 team", "chmod 2770 team", "setfacl -dm u:4002:rwx team"]
    {
        run_in(folder, command);
    }
}

#[test]
fn a_new_output_gets_what_any_new_file_would() {
    in_namespace(|folder| {
        make_team_folder(folder);
        write(&folder.path("team/one.txt"), "plain", 0).run().unwrap();
        write(&folder.path("team/parts/"), "plain", 0).run().unwrap();
        folder.write("team/usual/file", "");
        assert_eq!(access(folder, "team/parts"), access(folder, "team/usual"));
        for file in ["team/one.txt", "team/parts/part-00000.txt"] {
            assert_eq!(access(folder, file), access(folder, "team/usual/file"));
        }
    });
}

#[test]
fn so_does_a_new_partition_of_a_table() {
    in_namespace(|folder| {
        make_team_folder(folder);
        write(&folder.path("team/"), "append", 0).run().unwrap();
        folder.write("team/k=2/file", "");
        assert_eq!(access(folder, "team/k=0"), access(folder, "team/k=2"));
        let part = run_in(folder, "find team/k=0 -type f");
        assert_eq!(access(folder, part.trim()), access(folder, "team/k=2/file"));
    });
}

#[test]
fn a_replaced_output_keeps_its_owner_group_and_access_list() {
    in_namespace(|folder| {
        make_team_folder(folder);
        for output in ["team/one.txt", "team/parts/"] {
            write(&folder.path(output), "plain", 0).run().unwrap();
            // First without the list that its folder would give it, and then with one of its own.
            for change in ["setfacl -b", "chown 4003:4004", "chmod 750", "setfacl -m u:4005:r,g::-"]
            {
                run_in(folder, &format!("{change} {output}"));
                let before = access(folder, output);
                write(&folder.path(output), "plain", 2).run().unwrap();
                assert_eq!(access(folder, output), before, "{output} after {change}");
            }
        }
    });
}

#[test]
fn a_group_that_cannot_be_kept_gives_its_rights_to_no_other() {
    if let Ok(output) = std::env::var("WRITTEN_WITHOUT_CHOWN") {
        return write(&output, "plain", 0).run().unwrap();
    }
    in_namespace(|folder| {
        let output = folder.write("one.txt", "old");
        run_in(folder, "chgrp 4001 one.txt");
        run_in(folder, "chmod 640 one.txt");
        let mut user = this_test("setpriv --bounding-set=-chown");
        assert!(user.env("WRITTEN_WITHOUT_CHOWN", output).output().unwrap().status.success());
        assert_eq!(run_in(folder, "stat --format=%a,%g,%s one.txt"), "600,0,4\n");
    });
}
