<phyphox version="1.14">
  <title>Transport mode: {{ device }}</title>
  <category>streamer</category>
  <description>Sends this phone's acceleration to {{ host }} and shows how you are travelling. Keep the app in front.</description>
  <data-containers>
    {%- for name in "txyz" %}
    <container size="60000">{{ name }}</container>
    {%- endfor %}
    <container size="1" init="0">code</container>
    <container size="1">confidence</container>
  </data-containers>
  <input>
    <sensor type="accelerometer" rate="100" rateStrategy="request">
      {%- for name in "txyz" %}
      <output component="{{ name }}">{{ name }}</output>
      {%- endfor %}
    </sensor>
  </input>
  <network>
    <connection id="streamer" service="http/post" address="{{ address }}" conversion="json" autoConnect="true" interval="1">
      {%- for name in "txyz" %}
      <send id="{{ name }}" type="buffer" clear="true">{{ name }}</send>
      {%- endfor %}
      <send id="clock" type="time"/>
      <receive id="code">code</receive>
      <receive id="confidence">confidence</receive>
    </connection>
  </network>
  <views>
    <view label="Live">
      <value label="Mode" size="3">
        <input>code</input>
        <map min="-1" max="-1">refused</map>
        <map min="0" max="0">waiting</map>
        {%- for mode in modes %}
        <map min="{{ loop.index }}" max="{{ loop.index }}">{{ mode }}</map>
        {%- endfor %}
      </value>
      <value label="Confidence" factor="100" precision="0" unit="%">
        <input>confidence</input>
      </value>
    </view>
  </views>
</phyphox>
