"""GStreamer's RTSP server on loopback, showing a red square on black. Run by the system's Python.

Arguments: port (0 for any), width, height, frames per second, password of the user "pilot". Prints its port.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, width, height, rate, password = sys.argv[1:]
Gst.init(None)
for element in ("videotestsrc", "videobox", "x264enc", "rtph264pay"):
    if not Gst.ElementFactory.find(element):
        sys.exit(f"GStreamer lacks {element}")

factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    f"( videotestsrc is-live=true pattern=red ! video/x-raw,format=I420,width=24,height=24,framerate={rate}/1"
    f" ! videobox left=-88 top=-48 right={112 - int(width)} bottom={72 - int(height)}"
    " ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 threads=1 ! rtph264pay name=pay0 )"
)
permissions = GstRtspServer.RTSPPermissions()
for action in ("access", "construct"):
    permissions.add_permission_for_role("pilot", f"media.factory.{action}", True)
factory.set_permissions(permissions)
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "pilot")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("pilot", password), token)

server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
