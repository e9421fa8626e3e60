//! What a container does to an output's path: it comes from the image, or is mounted.

use crate::folder::{Folder, assert_fails};
use crate::{assert_refused_before_any_work, in_namespace, read, run_in, write};

/// Shows `image/` as the lower layer of `root/`, as Docker does.
fn mount_image(folder: &Folder, redirects: &str) {
    run_in(folder, "mkdir -p image/empty changes root");
    // The temporary folder may be on an overlay itself, which cannot hold an upper layer.
    run_in(folder, "mount -t tmpfs none changes");
    run_in(folder, "mkdir changes/upper changes/work");
    write(&folder.path("image/one.txt"), "plain", 0).run().unwrap();
    write(&folder.path("image/parts/"), "plain", 0).run().unwrap();
    write(&folder.path("image/table/"), "append", 0).run().unwrap();
    let layers = "lowerdir=image,upperdir=changes/upper,workdir=changes/work";
    run_in(folder, &format!("mount -t overlay -o {layers},redirect_dir={redirects} none root"));
}

#[test]
fn a_file_or_an_empty_folder_of_an_image_is_replaced() {
    in_namespace(|folder| {
        mount_image(folder, "off");
        for output in ["root/one.txt", "root/empty/", "root/new/"].map(|name| folder.path(name)) {
            for (first, rows) in [(2, "2 3"), (4, "4 5")] {
                write(&output, "plain", first).run().unwrap();
                assert_eq!(read(&output), rows);
            }
        }
        assert_eq!(run_in(folder, "ls -A root"), "empty\nnew\none.txt\nparts\ntable\n");
    });
}

#[test]
fn an_output_folder_of_an_image_is_refused_before_any_work() {
    in_namespace(|folder| {
        mount_image(folder, "off");
        assert_refused_before_any_work(folder, "root/parts/", "plain", "delete it first");
        assert_refused_before_any_work(folder, "root/table/", "overwrite", "delete it first");
        run_in(folder, "rm -r root/parts");
        write(&folder.path("root/parts/"), "plain", 2).run().unwrap();
        assert_eq!(read(&folder.path("root/parts/")), "2 3");
    });
}

#[test]
fn a_table_of_an_image_is_appended_to_but_keeps_its_partitions() {
    in_namespace(|folder| {
        mount_image(folder, "off");
        let table = folder.path("root/table/");
        write(&table, "append", 2).run().unwrap();
        assert_eq!(read(&table), "0 1 2 3");
        assert_fails(write(&table, "replace_partitions", 4).run(), "delete it first");
        assert_eq!(read(&table), "0 1 2 3");
        assert!(!run_in(folder, "find root").contains(".flume"));
    });
}

#[test]
fn an_overlay_that_can_move_folders_replaces_them() {
    in_namespace(|folder| {
        mount_image(folder, "on");
        for (output, how) in [("root/parts/", "plain"), ("root/table/", "replace_partitions")] {
            write(&folder.path(output), how, 2).run().unwrap();
            assert_eq!(read(&folder.path(output)), "2 3");
        }
    });
}

#[test]
fn what_is_mounted_is_not_replaced() {
    in_namespace(|folder| {
        for side in ["host", "guest"] {
            write(&folder.path(&format!("{side}/one.txt")), "plain", 0).run().unwrap();
            write(&folder.path(&format!("{side}/parts/")), "plain", 0).run().unwrap();
            write(&folder.path(&format!("{side}/table/")), "append", 0).run().unwrap();
        }
        for name in ["one.txt", "parts", "table/k=1"] {
            run_in(folder, &format!("mount --bind host/{name} guest/{name}"));
        }
        assert_refused_before_any_work(folder, "guest/one.txt", "plain", "mount the folder");
        assert_refused_before_any_work(folder, "guest/parts/", "plain", "name a folder in it");
        assert_refused_before_any_work(folder, "guest/table/", "overwrite", "k=1 is a mount point");
        let before = folder.contents();
        for how in ["append", "replace_partitions"] {
            assert_fails(write(&folder.path("guest/table/"), how, 2).run(), "k=1 is a mount point");
            assert_eq!(folder.contents(), before);
        }
    });
}

#[test]
fn a_table_that_is_a_bind_mount_is_written_from_within() {
    in_namespace(|folder| {
        run_in(folder, "mkdir host guest");
        run_in(folder, "mount --bind host guest");
        for (how, first, rows) in
            [("append", 0, "0 1"), ("append", 2, "0 1 2 3"), ("replace_partitions", 4, "4 5")]
        {
            write(&folder.path("guest/"), how, first).run().unwrap();
            assert_eq!(read(&folder.path("host/")), rows);
        }
        assert!(!run_in(folder, "find .").contains(".flume"));
    });
}
