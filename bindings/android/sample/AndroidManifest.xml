<manifest xmlns:android="http://schemas.android.com/apk/res/android">
  <application android:label="Wick denoiser">
    <activity android:name="wick.sample.DenoiseActivity" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
  </application>
</manifest>
