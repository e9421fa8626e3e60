# shellcheck shell=bash
# Hosts on this machine that share no folder, address or environment. test-cluster sources this.
#
# A host is a sleeping process in network, mount and host name namespaces of its own. A bridge in one
# more namespace links the hosts to each other and to nothing else, and all of it ends with those
# processes. It needs Linux, root and iproute2.

hosts=(s3 master driver worker1 worker2)
subnet=10.77.0

pid_of() { cut -d ' ' -f 1 "$home/$1.pid"; }

# Prints the words that run a command on a host, with an empty environment.
shell_on() {
    echo nsenter --target "$(pid_of "host-$1")" --net --mount --uts \
        env --ignore-environment PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
}

# Runs in a new host. Its /tmp is its own, and it can write nowhere else. Only the driver sees the project.
mount_folders() {
    local host=$1
    hostname "$host"
    mount -t tmpfs none /run
    mkdir /run/{spark,conf,tmp,project}
    touch /run/minio
    mount --bind -o ro "$(spark_home)" /run/spark
    mount --bind -o ro "$home/conf-apart" /run/conf
    mount --bind -o ro "$(minio_program)" /run/minio
    mount --bind -o ro "$home/hosts/names" /etc/hosts
    mount --bind -o ro "$project" /run/project
    mount --bind "$home/hosts/$host" /run/tmp
    mount -t tmpfs -o ro none "$home"
    mount -t tmpfs -o ro none "$project"
    mount -t tmpfs none /dev/shm
    mount --move /run/tmp /tmp
    if [[ $host == driver ]]; then
        mkdir -p "$project"
        mount --move /run/project "$project"
    else
        umount /run/project
    fi
    mount -o remount,bind,ro /
    echo ready
    exec sleep infinity
}

start_hosts() {
    ((EUID == 0)) || die "separate hosts need root"
    is_running switch && return
    rm -rf "$home/hosts"
    mkdir -p "$home/hosts"
    echo "127.0.0.1 localhost" >"$home/hosts/names"
    launch switch unshare --net sh -c 'ip link add bridge0 up type bridge && echo ready && exec sleep infinity'
    await switch grep ready "$home/switch.log"
    local switch=(nsenter --target "$(pid_of switch)" --net) number=0 host
    for host in "${hosts[@]}"; do
        number=$((number + 1))
        echo "$subnet.$number $host" >>"$home/hosts/names"
        mkdir "$home/hosts/$host"
        launch "host-$host" unshare --net --mount --uts "$0" mount-folders "$host"
        await "host-$host" grep ready "$home/host-$host.log"
        "${switch[@]}" ip link add name "$host" type veth peer name eth0 netns "$(pid_of "host-$host")"
        "${switch[@]}" ip link set dev "$host" up master bridge0
        $(shell_on "$host") sh -c "ip link set lo up && ip address add $subnet.$number/24 dev eth0 && ip link set eth0 up"
    done
}

stop_hosts() {
    for host in "${hosts[@]}"; do halt "host-$host"; done
    halt switch
    rm -rf "$home/hosts"
}
