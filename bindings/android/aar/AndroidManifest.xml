<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="wick.android">
  <uses-sdk android:minSdkVersion="24" />
</manifest>
