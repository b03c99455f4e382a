# MediaMTX takes RTMP, SRT and WHIP, and starts `sluice pub` for each stream. It needs `ffmpeg` and `sluice` on its PATH:
#
#   RELAY=moqt://localhost:4443 mediamtx examples/mediamtx.yml

# Each stream has a user of its name, whose password is the stream key. Change the key before opening a port.
authInternalUsers:
  - user: studio
    pass: change-this-key
    permissions:
      - action: publish
        path: studio
  # The ffmpeg below reads each stream from this machine.
  - user: any
    ips: [127.0.0.1]
    permissions:
      - action: read

# To take streams from other machines, remove 127.0.0.1 from these four addresses, and name this machine below them.
rtmpAddress: 127.0.0.1:1935
srtAddress: 127.0.0.1:8890
webrtcAddress: 127.0.0.1:8889
webrtcLocalUDPAddress: 127.0.0.1:8189
webrtcAdditionalHosts: [127.0.0.1]
webrtcIPsFromInterfaces: false
webrtcICEServers2: []

# RTSP serves only that ffmpeg, and stays on loopback.
rtspAddress: 127.0.0.1:8554
rtspTransports: [tcp]

hls: false
api: false
metrics: false
pprof: false
playback: false

paths:
  all_others:
    # Matroska can hold every codec that `pub` takes, and ffmpeg encodes nothing. It waits up to 10 s for a key frame.
    runOnReady: >-
      sh -c 'ffmpeg -nostdin -v error -analyzeduration 10M -rtsp_transport tcp -i rtsp://127.0.0.1:$RTSP_PORT/$MTX_PATH
      -map 0 -c copy -f matroska -cluster_time_limit 0 - | sluice pub "$RELAY" $MTX_PATH'
    runOnReadyRestart: true
