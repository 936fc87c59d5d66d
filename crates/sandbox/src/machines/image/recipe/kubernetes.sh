#!/bin/bash
# Builds one version's packages and container layers, in the current folder:
#   packages/    a repository like the one at pkgs.k8s.io
#   layers/      an archive for each image, and base.tar for all of them
#   images.txt   the images that kubeadm asks for
# Usage: kubernetes.sh SYSTEM VERSION, with the programs in programs/
set -euo pipefail
umask 022
recipe=$(dirname "$0") system=$1 version=$2

# Takes the name, version and dependencies of what is in staging/NAME.
package() {
  mkdir -p "staging/$1/DEBIAN" packages
  cat >"staging/$1/DEBIAN/control" <<END
Package: $1
Version: $2-1.1
Architecture: $(dpkg --print-architecture)
Maintainer: Sandbox <root@sandbox.invalid>
Depends: $3
Description: $1 for the sandbox's machines
END
  dpkg-deb -Znone --root-owner-group --build "staging/$1" packages
}

for name in kubeadm kubectl kubelet; do install -D "programs/$name" "staging/$name/usr/bin/$name"; done
install -D --target-directory=staging/kubernetes-cni/opt/cni/bin "$system"/cni/*
install -D --mode=644 "$recipe/kubelet.service" staging/kubelet/usr/lib/systemd/system/kubelet.service
install -D --mode=644 "$recipe/10-kubeadm.conf" staging/kubeadm/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf
mkdir -p staging/kubelet/{DEBIAN,etc/kubernetes/manifests}
printf '#!/bin/sh\nsystemctl preset kubelet.service\n' >staging/kubelet/DEBIAN/postinst
chmod 755 staging/kubelet/DEBIAN/postinst
package kubeadm "$version" libc6
package kubectl "$version" libc6
package kubelet "$version" 'conntrack, ethtool, iptables, kubernetes-cni, mount, util-linux'
package kubernetes-cni "$(<"$system/cni.version")" libc6
bash "$recipe/repository.sh" packages "$system/signing.key"
rm -r staging

mkdir layers
cp --archive "$system/layers" staging
for name in kube-{apiserver,controller-manager,scheduler}; do install -D "programs/$name" "staging/$name/usr/local/bin/$name"; done
for name in coredns kube-proxy; do install -D "programs/$name" "staging/$name/usr/bin/$name"; done
for name in coredns etcd kube-proxy; do install -D "$recipe/$name.sh" "staging/$name/usr/local/bin/$name"; done
programs/kubeadm config images list --kubernetes-version "v$version" >images.txt
# As in the official images.
! grep --quiet '/etcd:3\.5\.' images.txt || rm staging/etcd/usr/local/bin/etcdutl
for layer in staging/*; do tar --create --file="layers/${layer##*/}.tar" --directory="$layer" --sort=name --mtime=@0 .; done
rm -r staging
